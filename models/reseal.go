package models

import "slices"

// Reseal encrypts under the first key whatever an older key encrypted, and reports whether there was
// any. If one part does not open, none is changed.
func (k *Keyring) Reseal(owner string, sealed *Sealed) (changed bool, err error) {
	first, fresh := Keyring{keys: k.keys[:1]}, *sealed
	fresh.SealedEarlierSecrets = slices.Clone(sealed.SealedEarlierSecrets)
	parts := []*[]byte{&fresh.SealedPassword, &fresh.SealedHeaders, &fresh.SealedSecret, &fresh.SealedOAuth2, &fresh.SealedTLS}
	for i := range fresh.SealedEarlierSecrets {
		parts = append(parts, &fresh.SealedEarlierSecrets[i])
	}
	for _, part := range parts {
		if _, err := first.Open(owner, *part); err == nil {
			continue
		}
		value, err := k.Open(owner, *part)
		if err != nil {
			return false, err
		}
		*part, changed = k.Seal(owner, value), true
	}
	*sealed = fresh
	return changed, nil
}
