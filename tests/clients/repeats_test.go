package clients

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestSendTakesStandardInputWithNoNameAsNew(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	assert.Contains(t, succeed(t, envOf(app), line("1"), "send"), "Published 1 event")
	assert.Contains(t, succeed(t, envOf(app), line("1"), "send", "-"), "Published 1 event")
	retried := succeed(t, envOf(app), line("1"), "send", "--json", "--url", newProxy(t, app, loseFirstAnswer))
	assert.JSONEq(t, `{"published":1,"repeated":0}`, retried)
	assert.Equal(t, []string{"1", "1", "1"}, storedData(app))

	stopped := run(t, envOf(app), "\n"+line("2")+"oops", "send")
	assert.Contains(t, stopped.stderr, "the last on line 2")
	assert.Contains(t, stopped.stderr, "would publish anew")
}

func TestSendReportsTheNewAndTheRepeatedApart(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	env, dir := envOf(app), t.TempDir()
	file := writeFile(t, dir, "events", line("1")+line("2"))
	assert.Regexp(t, `^Published 2 events in \S+\.\n$`, succeed(t, env, "", "send", file))
	assert.Regexp(t, `^Published 0 events in \S+\. 2 repeated events were already there`, succeed(t, env, "", "send", file))
	writeFile(t, dir, "events", line("1")+line("2")+line("3"))
	assert.JSONEq(t, `{"published":1,"repeated":2}`, succeed(t, env, "", "send", file, "--json"))
	keyed := line(`4,"idempotency_key":"k"`)
	assert.JSONEq(t, `{"published":1,"repeated":1}`, succeed(t, env, keyed+keyed, "send", "--json"))

	one := strings.Fields("send --type a.b --data 4 --idempotency-key k")
	assert.Contains(t, run(t, env, "", one...).stderr, "already there")
	assert.JSONEq(t, `{"id":"`+storedIDs(app)[3]+`","repeat":true}`, succeed(t, env, "", append(one, "--json")...))
	assert.Equal(t, []string{"1", "2", "3", "4"}, storedData(app))
}
