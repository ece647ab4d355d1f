package ui

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// shownPrefix starts the name of the hidden field that holds a digest of what another field first showed.
const shownPrefix = "shown."

// Edited reports whether the visitor changed any of the fields. Where a form remembers nothing, as one that
// creates something does not, every field that was sent counts.
func (f *Form) Edited(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		if !f.Values.Has(shownPrefix + name) {
			return f.Values.Has(name)
		}
		return f.Values.Get(shownPrefix+name) != digest(f.Values[name])
	})
}

// Edit returns what was sent for a field, or nil if the visitor left it alone.
func (f *Form) Edit(name string) *string {
	if !f.Edited(name) {
		return nil
	}
	return new(f.Get(name))
}

// Refresh makes it as if a field had shown a value, and the visitor had left it alone.
func (f *Form) Refresh(name, value string) {
	f.Values.Set(name, value)
	f.Values.Set(shownPrefix+name, digest([]string{value}))
}

// Untouched reports whether the visitor changed no field at all.
func (f *Form) Untouched() bool {
	for name := range f.Values {
		if name != PageField && name != SubjectField && f.Edited(strings.TrimPrefix(name, shownPrefix)) {
			return false
		}
	}
	return true
}

// shown returns the digest that a field remembers. A form that was refused keeps the one that it came with.
func (f *Form) shown(name string, stored []string) string {
	if f.Values.Has(shownPrefix + name) {
		return f.Values.Get(shownPrefix + name)
	}
	return digest(stored)
}

// lineEnds undoes what a browser does to those of a value.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func digest(values []string) string {
	text := strings.Join(slices.Sorted(slices.Values(values)), "\n")
	sum := sha256.Sum256([]byte(strings.TrimSpace(lineEnds.Replace(text))))
	return hex.EncodeToString(sum[:16])
}
