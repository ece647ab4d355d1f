package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"doorstep/models"
	"doorstep/models/store"
)

// checkFormats refuses settings that do not fit the stored formats.
func checkFormats(ctx context.Context, db *store.Store, cfg Config) error {
	formats, err := db.Formats(ctx)
	if err != nil {
		return fmt.Errorf("DATABASE_URL: %w", err)
	}
	if err := checkHeaderPrefix(cfg.Rules.HeaderPrefix, formats); err != nil {
		return fmt.Errorf("DOORSTEP_HEADER_PREFIX: %w", err)
	}
	name := cfg.Defaults.Format
	if !slices.ContainsFunc(formats, func(format *models.Format) bool { return format.Name == name }) {
		return fmt.Errorf("DOORSTEP_FORMAT: there is no format %q; use one of %s, or start without this setting "+
			"and create yours with PUT /v1/formats/%[1]s", name, slices.Sorted(maps.Keys(models.BuiltInFormats)))
	}
	return nil
}

// checkHeaderPrefix refuses a prefix with which Doorstep's own headers would take the place of a format's.
func checkHeaderPrefix(prefix string, formats []*models.Format) error {
	for _, format := range formats {
		if format.CheckPrefix(prefix) != nil {
			return fmt.Errorf("%s would give Doorstep's own headers the names of those of the format %s; "+
				"to send that format's, remove this setting and set DOORSTEP_FORMAT=%[2]s", prefix, format.Name)
		}
	}
	return nil
}

func parseFormatName(text string) (string, error) {
	if lower := strings.ToLower(text); models.BuiltInFormats[lower] != nil {
		return lower, nil
	}
	if !models.IsID(text) {
		return "", fmt.Errorf("must be the name of a format, such as svix, not %q", text)
	}
	return text, nil
}
