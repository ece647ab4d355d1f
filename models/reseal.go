package models

// Reseal encrypts under the first key whatever an older key encrypted, and reports whether there was
// any. If one part does not open, none is changed.
func (k *Keyring) Reseal(owner string, sealed *Sealed) (changed bool, err error) {
	first, fresh := Keyring{keys: k.keys[:1]}, *sealed
	for _, part := range []*[]byte{&fresh.SealedPassword, &fresh.SealedHeaders, &fresh.SealedSecret, &fresh.SealedPreviousSecret} {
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
