package handlers

import "net/url"

// A BasePath is the path of the public URL, such as /hooks, or empty. A proxy strips it from requests, so routes
// never have it, and every address that goes to a browser needs it.
type BasePath string

// BasePathOf returns the path of a public URL that the settings have checked.
func BasePathOf(publicURL string) BasePath {
	public, err := url.Parse(publicURL)
	if err != nil {
		return ""
	}
	return BasePath(public.Path)
}

// Address returns where a browser finds one of the server's paths.
func (b BasePath) Address(path string) string { return string(b) + path }
