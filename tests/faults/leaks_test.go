package faults

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestNothingPrivateReachesTheLogTheMetricsOrRedis(t *testing.T) {
	tr := newTrial(t)
	// The append-only file holds every write that Redis gets, however soon it is deleted.
	require.NoError(t, tr.redis.Stop())
	journal := t.TempDir()
	tr.redis = startRedis(t, tr.redis.Port(), "--dir", journal, "--appendonly", "yes", "--appendfsync", "no")
	postgres := tr.interpose("DATABASE_URL")
	server := tr.Start(h.All, h.Env{"DOORSTEP_LOG_LEVEL": "debug"})

	// Receivers give back what they were sent: in a body, and in place of HTTP.
	const payload, header, password, token = "private-payload", "private-header", "private-password", "private-token"
	echo := h.NewReceiver(t, h.Reply(500, payload+header), h.Status(200))
	urls := []string{echo.URL, rawReceiver(t, say(payload+"\r\n")), rawReceiver(t, say("HTTP/1.1 200 OK\r\nContent-Length: "+header+"\r\n\r\n")), "http://" + h.FreeAddr()}
	app, key := server.NewApp(h.Retries(1)), server.NewKey("publisher")
	databasePassword, _ := parseURL(t, tr.databaseURL).User.Password()
	private := []string{
		payload, header, password, token, key, h.AdminKey, tr.Env[encryptionKey], databasePassword,
		base64.StdEncoding.EncodeToString([]byte("user:" + password)),
	}
	for _, url := range urls {
		endpoint := app.AddEndpoint(strings.Replace(url, "//", "//user:"+password+"@", 1)+"/?token="+token, h.JSON{"headers": h.JSON{"X-Token": header}})
		private = append(private, endpoint.Secret, app.RotateSecret(endpoint))
	}
	publisher, data := app.As(key), `"`+payload+`"`
	id := publisher.Publish("invoice.paid", data, h.JSON{"idempotency_key": token})
	publisher.Publish("invoice.paid", data, h.JSON{"inline": false})
	publisher.Post("/events", `{"data":`+data+`,}`).Problem(http.StatusBadRequest)
	upload(t, app.URL+"/events", key, "Content-Length: "+payload, data).await()
	app.As(token).Get("/events").Problem(http.StatusUnauthorized)
	app.WaitSettled()
	postgres.cut()
	publisher.Post("/events", h.EventBody("invoice.paid", data)).Problem(http.StatusServiceUnavailable)
	postgres.mend()

	seen := map[string]string{"the metrics": string(server.Get("/metrics").Expect(http.StatusOK).Body)}
	server.Stop()
	require.NoError(t, tr.redis.Stop())
	seen["the log"], seen["Redis"] = server.Output(), readAll(t, filepath.Join(journal, "*", "*.aof"))
	require.Contains(t, seen["the log"], id)
	require.Contains(t, seen["Redis"], id)
	for place, text := range seen {
		for _, secret := range private {
			assert.False(t, strings.Contains(text, secret), "%s in %s", secret, place) //nolint:testifylint // NotContains would print it all.
		}
	}
}

func readAll(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	var all []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		all = append(all, content...)
	}
	return string(all)
}
