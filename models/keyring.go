package models

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A Keyring encrypts secrets at rest with AES-256-GCM. The first key encrypts and all decrypt.
type Keyring struct{ keys []cipher.AEAD }

// ErrUndecryptable means that no key of the ring opens a value.
var ErrUndecryptable = errors.New("no key in DOORSTEP_ENCRYPTION_KEY can decrypt it")

// ParseKeyring reads a comma list of keys, each the base64 of 32 bytes. Its errors never quote a key.
func ParseKeyring(list string) (*Keyring, error) {
	ring := &Keyring{}
	for i, text := range strings.Split(list, ",") {
		key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
		if err != nil || len(key) != 32 {
			return nil, fmt.Errorf("key %d is not the base64 of 32 bytes; make one with `openssl rand -base64 32`", i+1)
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		ring.keys = append(ring.keys, aead)
	}
	return ring, nil
}

// Seal encrypts a value so that it opens only for the same owner. An empty value stays empty.
func (k *Keyring) Seal(owner, value string) []byte {
	if value == "" {
		return nil
	}
	return k.keys[0].Seal(nil, nil, []byte(value), []byte(owner)) //nolint:gosec // this AEAD makes its own random nonce
}

// Open undoes Seal.
func (k *Keyring) Open(owner string, sealed []byte) (string, error) {
	if len(sealed) == 0 {
		return "", nil
	}
	for _, key := range k.keys {
		if value, err := key.Open(nil, nil, sealed, []byte(owner)); err == nil {
			return string(value), nil
		}
	}
	return "", ErrUndecryptable
}

// sealJSON seals a value only if it is new, so that the stored bytes show whether it changed.
func (k *Keyring) sealJSON(owner string, sealed *[]byte, value any) (changed bool, err error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return false, fmt.Errorf("encode a value to seal: %w", err)
	}
	if stored, err := k.Open(owner, *sealed); err == nil && stored == string(encoded) {
		return false, nil
	}
	*sealed = k.Seal(owner, string(encoded))
	return true, nil
}

// openJSON undoes sealJSON. It returns nil if nothing is sealed.
func openJSON[T any](k *Keyring, owner string, sealed []byte) (*T, error) {
	text, err := k.Open(owner, sealed)
	if err != nil || text == "" {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal([]byte(text), value)
}
