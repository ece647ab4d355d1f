package models

import (
	"maps"
	"slices"
)

const (
	maxMetadata            = 20
	maxMetadataNameLength  = 100
	maxMetadataValueLength = 1000
)

// setMetadata applies an optional change, which replaces all the entries. None is stored as nil.
func setMetadata(target, change *map[string]string) error {
	if change == nil {
		return nil
	}
	if len(*change) > maxMetadata {
		return Invalid("metadata", "has more than the limit of %d entries", maxMetadata)
	}
	for _, name := range slices.Sorted(maps.Keys(*change)) {
		if name == "" || CheckLine("metadata", name, maxMetadataNameLength) != nil {
			return Invalid("metadata", "holds the name %.80q; a name has 1 to %d characters, and no control character",
				name, maxMetadataNameLength)
		}
		if err := CheckText("metadata."+name, (*change)[name], maxMetadataValueLength); err != nil {
			return err
		}
	}
	*target = nil
	if len(*change) > 0 {
		*target = *change
	}
	return nil
}
