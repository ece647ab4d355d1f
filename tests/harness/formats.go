package harness

import "net/http"

// NewFormat creates a format and returns its name.
func (c *Client) NewFormat(spec JSON) string {
	c.t.Helper()
	name := NewID("format")
	c.Put("/v1/formats/"+name, spec).Expect(http.StatusOK)
	return name
}
