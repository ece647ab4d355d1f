package dashboard

import (
	"slices"
	"strings"

	"doorstep/models"
)

// A typeGroup is the types that start with one word.
type typeGroup struct {
	name  string
	types []*models.EventType
}

// groupTypes groups a catalogue, in alphabetical order. The types that would be alone in a group come last, together.
func groupTypes(catalogue []*models.EventType) (groups []typeGroup) {
	var names []string
	byName := map[string][]*models.EventType{}
	for _, entry := range catalogue {
		name := entry.Type
		if end := strings.IndexAny(name, ".:/"); end > 0 {
			name = name[:end]
		}
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], entry)
	}
	var alone []*models.EventType
	for _, name := range names {
		if types := byName[name]; len(types) > 1 {
			groups = append(groups, typeGroup{name, types})
		} else {
			alone = append(alone, types...)
		}
	}
	if len(alone) > 0 {
		groups = append(groups, typeGroup{"Other types", alone})
	}
	return groups
}

func isListed(catalogue []*models.EventType, eventType string) bool {
	return slices.ContainsFunc(catalogue, func(entry *models.EventType) bool { return entry.Type == eventType })
}

// unmatched returns the patterns that take no type of the catalogue. An empty catalogue says nothing about any.
func unmatched(catalogue []*models.EventType, patterns []string) []string {
	if len(catalogue) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		return slices.ContainsFunc(catalogue, func(entry *models.EventType) bool { return models.PatternTakes(pattern, entry.Type) })
	})
}
