package ui

import "context"

type framingKey struct{}

// WithFraming tells the forms that are rendered with the context whether their page is in a frame.
func WithFraming(ctx context.Context, isFramed bool) context.Context {
	return context.WithValue(ctx, framingKey{}, isFramed)
}

// focusAttribute names the attribute of what should have the focus first. In another origin's frame a browser refuses
// autofocus, with an error in the console, so there the script stands in for it.
func focusAttribute(ctx context.Context) string {
	if isFramed, _ := ctx.Value(framingKey{}).(bool); isFramed {
		return "data-focus"
	}
	return "autofocus"
}
