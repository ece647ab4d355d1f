// Package parse reads what people type: durations, times, choices and queries. Settings, flags, the API and the
// pages all use it, so that what one of them takes, all do.
//
// An error's text continues a sentence that starts with the input's name, as in "since must be…".
package parse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choice returns the choice that text names, in any case.
func Choice[T ~string](text string, choices ...T) (T, error) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(text), string(choice)) {
			return choice, nil
		}
		words[i] = string(choice)
	}
	return "", fmt.Errorf("must be %s, not %.40q", listOf(words, "or"), text)
}

// Nearest returns the known name that is most like name, whatever their case. There must be one at least.
func Nearest(name string, known []string) string {
	name = strings.ToLower(fmt.Sprintf("%.80s", name))
	distance := func(other string) int {
		other = strings.ToLower(other)
		edits := levenshtein.ComputeDistance(name, other)
		switch {
		case strings.Contains(other, name): // cut short, as env is
			return min(edits, 2)
		case strings.Contains(name, other): // added to, as event_type is
			return edits / 2
		}
		return edits
	}
	return slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

// listOf writes words as "a, b or c".
func listOf(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
