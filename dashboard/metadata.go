package dashboard

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

func metadataField(stored map[string]string, hint string) ui.Field {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		lines.WriteString(quoteIfNeeded(name, ":") + ": " + quoteIfNeeded(stored[name], "") + "\n")
	}
	return ui.Field{
		Name: "metadata", Label: "Metadata (optional)", Value: lines.String(), Code: true, Placeholder: "plan: pro",
		Hint: "Up to 20 notes of your own, one a line, as name: value. " + hint,
	}
}

// quoteIfNeeded quotes text that would not be read back from a line as it is.
func quoteIfNeeded(text, special string) string {
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
	if unprintable || text != strings.TrimSpace(text) || strings.HasPrefix(text, `"`) || strings.ContainsAny(text, special) {
		return strconv.Quote(text)
	}
	return text
}

// unquote undoes quoteIfNeeded.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	if plain, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return plain
	}
	return text
}

// metadataChange reads the field, if it was edited.
func (v *visit) metadataChange() (*map[string]string, error) {
	if !v.form.Edited("metadata") {
		return nil, nil
	}
	metadata := map[string]string{}
	for line := range strings.Lines(v.form.Get("metadata")) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		quoted, _ := strconv.QuotedPrefix(line) // a colon within it is part of the name
		name, value, ok := strings.Cut(line[len(quoted):], ":")
		if !ok {
			return nil, models.Invalid("metadata", "must have one entry a line, as name: value")
		}
		name = unquote(quoted + name)
		if _, repeated := metadata[name]; repeated {
			return nil, models.Invalid("metadata", "holds %.80q twice", name)
		}
		metadata[name] = unquote(value)
	}
	return &metadata, nil
}
