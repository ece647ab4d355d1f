package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"doorstep/models"
)

// PutFormat creates a format or replaces it. It applies to the next attempt of every delivery.
func (s *Service) PutFormat(ctx context.Context, c Caller, name string, spec models.FormatSpec) (*models.Format, error) {
	format, err := s.checkFormat(c, name, spec)
	if err := cmp.Or(err, checkNotBuiltIn(name)); err != nil {
		return nil, err
	}
	return format, s.store.PutFormat(ctx, c.author(), format)
}

func (s *Service) checkFormat(c Caller, name string, spec models.FormatSpec) (*models.Format, error) {
	if err := c.May(Administer, ""); err != nil {
		return nil, err
	}
	format, err := models.NewFormat(name, spec)
	if err != nil {
		return nil, err
	}
	return format, format.CheckPrefix(s.rules.HeaderPrefix)
}

func checkNotBuiltIn(name string) error {
	if models.BuiltInFormats[strings.ToLower(name)] != nil {
		return models.Conflict("built_in", "the format %s is built in, and stays as it is; save yours under another name", name)
	}
	return nil
}

// PreviewFormat returns the request that a format would make, as text. It stores and sends nothing.
func (s *Service) PreviewFormat(ctx context.Context, c Caller, spec models.FormatSpec, sample models.Sample) (string, error) {
	format, err := s.checkFormat(c, "preview", spec)
	if err != nil {
		return "", err
	}
	return sample.Request(ctx, format, s.rules.HeaderPrefix)
}

// AllFormats returns every format, in alphabetical order.
func (s *Service) AllFormats(ctx context.Context, c Caller) ([]*models.Format, error) {
	if err := c.May(Administer, ""); err != nil {
		return nil, err
	}
	return s.store.Formats(ctx)
}

// Formats lists the formats, in alphabetical order.
func (s *Service) Formats(ctx context.Context, c Caller, page models.PageRequest) (models.Page[*models.Format], error) {
	const list = "formats"
	formats, err := s.AllFormats(ctx, c)
	after, cursorErr := page.Position(list)
	formats = slices.DeleteFunc(formats, func(f *models.Format) bool { return f.Name <= after })
	return models.NewPage(formats, page.Size(), list, func(f *models.Format) string { return f.Name }), cmp.Or(err, cursorErr)
}

// Format returns a format.
func (s *Service) Format(ctx context.Context, c Caller, name string) (*models.Format, error) {
	if err := c.May(Administer, ""); err != nil {
		return nil, err
	}
	return s.store.Format(ctx, name)
}

// FormatsInUse returns the formats that an app's receivers get, the most used first.
func (s *Service) FormatsInUse(ctx context.Context, c Caller, appID string, environment models.Environment) ([]*models.Format, error) {
	scope, err := s.scope(ctx, c, ReadFeed, appID, environment)
	if err != nil {
		return nil, err
	}
	return s.store.FormatsInUse(ctx, scope)
}

// FormatOf returns the format that an endpoint's next attempt has.
func (s *Service) FormatOf(ctx context.Context, c Caller, appID, endpointID string) (*models.Format, error) {
	endpoint, err := s.Endpoint(ctx, c, appID, endpointID)
	if err != nil {
		return nil, err
	}
	return s.store.FormatOf(ctx, endpoint)
}

// DeleteFormat deletes a format that nothing uses.
func (s *Service) DeleteFormat(ctx context.Context, c Caller, name string) error {
	_, err := s.Format(ctx, c, name)
	if err := cmp.Or(err, checkNotBuiltIn(name)); err != nil {
		return err
	}
	return s.store.DeleteFormat(ctx, c.author(), name)
}
