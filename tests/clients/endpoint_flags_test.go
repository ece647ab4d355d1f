package clients

import (
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestEndpointsAddTakesTheOptions(t *testing.T) {
	t.Parallel()
	type options struct {
		Ordered                   bool
		PerMinute                 *int `json:"per_minute"`
		Filter, Transform, Format string
	}
	app, url := h.Shared(t).NewApp(), h.NewReceiver(t).URL
	env := envOf(app)
	succeed(t, env, "", "endpoints", "add", url, "--id", "plain")
	succeed(t, env, "", "endpoints", "add", url, "--id", "ledger", "--ordered", "--per-minute", "60",
		"--filter", "data.a > 1", "--transform", "data.a", "--format", "svix")
	assert.Equal(t, options{}, h.Get[options](app.Client, "/webhook-endpoints/plain"))
	assert.Equal(t, options{Ordered: true, PerMinute: new(60), Filter: "data.a > 1", Transform: "data.a", Format: "svix"},
		h.Get[options](app.Client, "/webhook-endpoints/ledger"))

	refused := run(t, env, "", "endpoints", "add", url, "--per-minute", "-1")
	assert.Equal(t, 1, refused.code)
	assert.Contains(t, refused.stderr, "per_minute")
	assert.Len(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"), 2)
}
