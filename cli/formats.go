package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

// findFormat returns the format with that name or, with none, the one that most of the app's endpoints have.
func (s *session) findFormat(ctx context.Context, name string, environment doorstep.Environment) (*models.Format, error) {
	if builtIn := models.BuiltInFormats[name]; builtIn != nil {
		return builtIn, nil
	}
	inUse, err := s.GetFormatsInUse(ctx, s.app, doorstep.GetFormatsInUseParams{Environment: environment})
	if err != nil {
		return nil, err
	}
	if place := slices.IndexFunc(inUse.Data, func(f doorstep.Format) bool { return name == "" || f.Name == name }); place >= 0 {
		return compile(&inUse.Data[place])
	}
	format, err := s.GetFormat(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("read the format %q, which no endpoint of %s has: %w", name, s.app, err)
	}
	return compile(format)
}

func compile(format *doorstep.Format) (*models.Format, error) {
	text, err := json.Marshal(format)
	if err != nil {
		return nil, err
	}
	var spec models.FormatSpec
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	return models.NewFormat(format.Name, spec)
}
