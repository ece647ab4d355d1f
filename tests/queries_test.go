package tests

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestAMistypedQueryIsRefused(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for query, detail := range map[string]string{
		"tags=user:17":                         "tags is not a known parameter; the nearest is tag",
		"Status=failed":                        "Status is not a known parameter; the nearest is status",
		"type[]=a":                             "type[] is not a known parameter; the nearest is type",
		"tag=a&tag=":                           "tag is empty",
		"status":                               "status is empty",
		"cursor=":                              "cursor is empty",
		"tag=%20":                              "tag is empty",
		"limit=1&limit=2":                      "limit is given more than once",
		"environment=live&environment=test":    "environment is given more than once",
		"status=failed&status=lost":            "status must be pending, failed, delivered, cancelled, filtered or skipped",
		"type=a&type=b,c":                      `type holds "b,c"`,
		"since=2027-01-04T10:00:00":            "since needs an offset",
		strings.Repeat("tag=a&", 20) + "tag=b": "tag is given more than the limit of 20 times",
	} {
		problem := app.Get("/webhook/deliveries?" + query).Problem(http.StatusUnprocessableEntity)
		assert.Equal(t, "validation_failed", problem.Code, query)
		assert.Contains(t, problem.Detail, detail)
	}
}

func TestEveryOperationRefusesUnknownAndEmptyParameters(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	document := h.Get[struct {
		Paths map[string]map[string]struct {
			Parameters []struct{ Name, In string }
			Responses  h.JSON
		}
	}](server.Client, "/openapi.json")
	require.NotEmpty(t, document.Paths)
	for template, operations := range document.Paths {
		path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, "absent")
		for method, operation := range operations {
			assert.Contains(t, operation.Responses, "422", "%s %s", method, template)
			refuses := func(query, detail string) {
				problem := server.Do(strings.ToUpper(method), path+"?"+query, nil).Problem(http.StatusUnprocessableEntity)
				assert.Contains(t, problem.Detail, detail, "%s %s", method, template)
			}
			refuses("surprise=1", "surprise is not a known parameter")
			for _, parameter := range operation.Parameters {
				if parameter.In == "query" {
					refuses(parameter.Name+"=", parameter.Name+" is empty")
				}
			}
		}
	}
}

func TestARepeatedFilterTakesAnyOfItsValues(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(noRetry)
	app.AddEndpoint(h.NewReceiver(t).URL, filter("a.*"))
	bad := app.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL, filter("b.*"))
	a := app.Publish("a.x", `1`, tagged("one", "two"))
	b := app.Publish("b.x", `1`, tagged("two"))
	c := app.Publish("c.x", `1`, tagged("x,y;50%"))
	app.WaitSettled()
	for query, want := range map[string][]string{
		"type=a.x&type=b.x":                                    {b, a},
		"type=a.*&type=a.x&type=c.*":                           {c, a},
		"type=a.x&type=*":                                      {c, b, a},
		"tag=one&tag=two":                                      {b, a},
		"tag=one&tag=x,y;50%":                                  {c, a},
		"status=FAILED&status=Delivered":                       {b, a},
		"status=skipped&status=failed":                         {c, b},
		"status=failed&status=failed":                          {b},
		"status=skipped&status=failed&type=c.*&type=a.x":       {c},
		"status=skipped&status=failed&tag=two&tag=x,y;50%":     {c, b},
		"status=delivered&status=failed&endpoint_id=" + bad.ID: {b},
		"tag=one&tag=two&type=b.x&type=c.x&environment=LIVE":   {b},
	} {
		paged := h.List[h.Row](app.Client, "/webhook/deliveries?limit=1&"+query)
		assert.Equal(t, want, h.Map(paged, func(row h.Row) string { return row.EventID }), query)
	}
	assert.Equal(t, []string{a, c}, h.Map(h.List[h.Event](app.Client, "/events?limit=1&type=c.*&type=a.x"), eventID))
}

func TestTimesAsOtherProgramsPrintThem(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	id := app.Publish("a", `1`)
	at := app.Row(id).CreatedAt.UTC()
	for _, layout := range []string{time.DateOnly, time.UnixDate, time.RFC1123Z, "2006-01-02 15:04:05.000-07"} {
		assert.Equal(t, []string{id}, app.EventIDs("since="+url.QueryEscape(at.Format(layout))), layout)
		assert.Empty(t, app.EventIDs("since="+url.QueryEscape(at.AddDate(0, 0, 1).Format(layout))), layout)
	}
	recovery := app.Post(endpoint.Path()+"/recover", h.JSON{"since": at.Format(time.DateOnly)})
	assert.Equal(t, at.Truncate(24*time.Hour), h.Decode[struct{ Since time.Time }](recovery, http.StatusAccepted).Since)
	local := app.Post(endpoint.Path()+"/recover", h.JSON{"since": at.Format(time.DateTime)})
	assert.Contains(t, local.Problem(http.StatusUnprocessableEntity).Detail, "since needs an offset")
}

func TestAServerStartsFromWhatPeopleType(t *testing.T) {
	t.Parallel()
	const key = "a-key-with-a-dollar$K9-and#a-hash"
	dir, addr := h.TempDir(t), h.FreeAddr()
	_, port, _ := strings.Cut(addr, ":")
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(strings.Join([]string{
		"DOORSTEP_ADMIN_KEY=" + key, "DOORSTEP_LISTEN=" + port, "DOORSTEP_RETRY= # the default", "DOORSTEP_RETENSION=24h",
		"DOORSTEP_WARN_AFTER=1d", "DOORSTEP_WARN_AFTER=2d", "DOORSTEP_BRAND_NAME=${BRAND}",
	}, "\n")), 0o600))
	env := h.NewDeployment(t).Env.With(h.Env{"DOORSTEP_ADMIN_KEY": "", "DOORSTEP_LOG_LEVEL": "warning"})
	program := h.Launch(t, h.Command{Args: []string{"serve", "--role", "API"}, Env: env, Dir: dir})
	program.WaitReady(addr).WithKey(key).Get("/v1/orgs").Expect(http.StatusOK)
	program.WaitOutput(`"WARN".*DOORSTEP_RETENSION.*DOORSTEP_RETENTION`)
	program.WaitOutput(`twice.*DOORSTEP_WARN_AFTER","line":6`)
	program.WaitOutput(`not expanded.*DOORSTEP_BRAND_NAME`)
	assert.Zero(t, h.Launch(t, h.Command{Args: []string{"healthcheck"}, Dir: dir}).ExitCode())
}
