package clients

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestBulkIsADryRunUnlessConfirmed(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	env, bad, other := envOf(app), app.PublishMany(2, "bad"), app.Publish("other", `1`)
	cancel := []string{"bulk", "cancel", "--app", app.ID, "--type", "bad"}
	dry := succeed(t, env, "", cancel...)
	assert.Contains(t, dry, bad[0])
	assert.Contains(t, dry, "This would cancel 2 events")
	assert.Empty(t, app.EventIDs("status=cancelled"))

	done := succeed(t, env, "", append(cancel, "--yes")...)
	assert.Contains(t, done, "is done, at 2 of 2 events")
	id := regexp.MustCompile(`job_\w+`).FindString(done)
	assert.Equal(t, done, succeed(t, env, "", "bulk", "follow", id))
	assert.Equal(t, done, succeed(t, env, "", "bulk", "stop", id))
	assert.Contains(t, succeed(t, env, "", "bulk", "list", "--limit", "0"), "--app "+app.ID+" --type bad")
	assert.Equal(t, 2, run(t, env, "", "bulk", "erase", "--yes").code)

	assert.Contains(t, succeed(t, env, "", "events", "cancel", other), "is cancelled")
	assert.Len(t, app.EventIDs("status=cancelled"), 3)
}
