package app

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestDotEnvValuesAreAsWritten(t *testing.T) {
	for line, want := range map[string]string{
		`A=abc$K9`: `abc$K9`, `A="abc$K9 ${B}"`: `abc$K9 ${B}`, `A= # comment`: ``, `A=`: ``, `A=""`: ``,
		`A=abc#def`: `abc#def`, `A=#0f766e`: `#0f766e`, `A=two words  # one # two`: `two words`, `A=x=y=`: `x=y=`,
		`export A = 'a # "b" \n' # c`: `a # "b" \n`, `A="say \"hi\"\n\\ \$ \d"`: "say \"hi\"\n\\ $ \\d", `A=C:\new`: `C:\new`,
		"A=\"one\ntwo\"": "one\ntwo", `A: it's`: `it's`, "\tA=Müller\u00a0": `Müller`, "# caf\xe9\nA=1 # caf\xe9": `1`,
	} {
		file := "# settings\n\n" + line + "\nZ=end"
		windows := strings.ReplaceAll(file, "\n", "\r\n")
		powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		for _, form := range []string{file, "\ufeff" + file, windows, powerShell} {
			got, err := readDotEnv(strings.NewReader(form))
			require.NoError(t, err, line)
			require.Len(t, got, 2, line)
			assert.Equal(t, want, got[0].value, line)
			assert.Equal(t, assignment{"Z", "end", 1 + strings.Count(file, "\n")}, got[1], line)
		}
	}
}

func TestABadDotEnvLineIsNamedAndNotQuoted(t *testing.T) {
	for line, cause := range map[string]string{
		"sesame": "NAME=value", "=sesame": "NAME=value", "set A=sesame": "NAME=value", `A="sesame`: "quote", `A='sesame' more`: "quote",
		"A=“sesame”": "curly", "A=sesame M\xfcller": "UTF-8", "A\x00=\x00sesame": "UTF-8",
	} {
		_, err := readDotEnv(strings.NewReader("B='1\n2'\r\n" + line + "\nC=\"3\"\n"))
		require.ErrorContains(t, err, "line 3: ", line)
		assert.Contains(t, err.Error(), cause, line)
		assert.NotContains(t, err.Error(), "sesame", line)
	}
}

func warningsFor(environ map[string]string) string {
	var log bytes.Buffer
	warnOfUnknown(slog.New(slog.NewTextHandler(&log, nil)), environ)
	return log.String()
}

func TestAnUnknownVariableGetsTheNearestSetting(t *testing.T) {
	for name, nearest := range map[string]string{
		"DOORSTEP_RETENSION": "DOORSTEP_RETENTION", "doorstep_retention": "DOORSTEP_RETENTION", "DOORSTEP_PORT": "DOORSTEP_LISTEN",
		"DOORSTEP_DATABASE_URL": "DATABASE_URL", "DOORSTEP_BRAND_COLOUR": "DOORSTEP_BRAND_COLOR",
		"DOORSTEP_ADMIN_API_KEY": "DOORSTEP_ADMIN_KEY", "DOORSTEP_RETENTION_DAYS": "DOORSTEP_RETENTION",
		"DOORSTEP_ENCRYPTION_KEYS": "DOORSTEP_ENCRYPTION_KEY", "DOORSTEP_ENCRYPT_KEY": "DOORSTEP_ENCRYPTION_KEY",
	} {
		warning := warningsFor(map[string]string{name: "sesame"})
		assert.Contains(t, warning, "name="+name+" nearest="+nearest+"\n")
		assert.NotContains(t, warning, "sesame")
	}
	assert.Empty(t, warningsFor(map[string]string{
		"HOME": "/", "DOORSTEP_URL": "x", "DOORSTEP_KEY": "x", "DOORSTEP_APP": "x", "DOORSTEP_PORT": "tcp://10.0.0.1:8080",
		"DOORSTEP_SERVICE_HOST": "10.0.0.1", "DOORSTEP_SERVICE_PORT_HTTP": "80", "DOORSTEP_PORT_8080_TCP_ADDR": "10.0.0.1",
		"DOORSTEP_REDIS_PORT": "tcp://10.0.0.2:6379", "DOORSTEP_REDIS_SERVICE_PORT": "6379",
	}))
}

func TestTheExampleFileHasOnlyKnownSettings(t *testing.T) {
	example, err := os.ReadFile("../.env.example")
	require.NoError(t, err)
	assignments, err := readDotEnv(strings.NewReader(strings.ReplaceAll(string(example), "#DOORSTEP_", "DOORSTEP_")))
	require.NoError(t, err)
	require.NotEmpty(t, assignments)
	for _, a := range assignments {
		assert.Empty(t, warningsFor(map[string]string{a.name: a.value}))
	}
}

func TestSettingsAsPeopleWriteThem(t *testing.T) {
	load := func(name, value string) Config {
		cfg, err := loadWith(name, value)
		require.NoError(t, err)
		return cfg
	}
	assert.Equal(t, 7*24*time.Hour, load("DOORSTEP_RETENTION", "7d").Retention)
	assert.Equal(t, slog.LevelWarn, load("DOORSTEP_LOG_LEVEL", "WARNING").LogLevel)
	assert.Equal(t, "127.0.0.1:9000", load("DOORSTEP_LISTEN", "9000").Listen)
	allowed := load("DOORSTEP_ALLOW_NETWORKS", "10.0.0.5, ::1, ::ffff:10.0.0.6,10.1.0.0/16").Rules.Guard.Allowed
	assert.Equal(t, "[10.0.0.5/32 ::1/128 10.0.0.6/32 10.1.0.0/16]", fmt.Sprint(allowed))
}

func TestAURLsErrorHasTheCauseAndNoSecret(t *testing.T) {
	for name, causes := range map[string]map[string]string{
		"DATABASE_URL": {
			"postgres://u:open@sesame@h/d":                                       "%40",
			"postgres://u:open@sesame/x@h/d":                                     "%40",
			"postgres://u:open@sesame?x=y@h/d":                                   "%40",
			"postgres://u:open/sesame@h/d":                                       "%2F",
			"postgres://u:123/sesame@h/d":                                        "%2F",
			"postgres://u:open%sesame@h/d":                                       "percent",
			"postgres://u:sesame@h:port/d":                                       "invalid port",
			"postgres://u:sesame@h/d?sslmode=on":                                 "sslmode",
			"postgres://h/d?password=open&sesame":                                "separator",
			"postgres://u:sesame@h/d?sslrootcert=/no/ca.pem&sslmode=verify-full": "/no/ca.pem: no such file",
			"postgresql+psycopg2://u:sesame@h/d?sslmode=require":                 "does not start with",
			"u:sesame@h/d":                "does not start with",
			"password=open sesame host=h": `missing "="`,
			"host=h password=open sesame": "keyword/value",
		},
		"REDIS_URL": {
			"redis://:open/sesame@h":                         "%2F",
			"redis://:open@sesame#x@h":                       "%23",
			"redis://:123?sesame@h":                          "%3F",
			"redis://:open%sesame@h":                         "invalid URL escape",
			"redis://:sesame@h:port":                         "invalid port",
			"redis://:sesame@h/first":                        "invalid database number",
			"redis://h?password=open&sesame":                 "before its host",
			"redis://:sesame@h?pool=1":                       "unexpected option: pool",
			"http://:sesame@h":                               "invalid URL scheme",
			"redis+sentinel://:open@sesame#@h?master_name=m": "%23",
		},
		"DOORSTEP_SMTP_URL": {"smtp://u:open@sesame#x@h": "%23"},
	} {
		for url, cause := range causes {
			_, err := loadWith(name, url)
			require.ErrorContains(t, err, name, url)
			assert.Contains(t, err.Error(), cause, url)
			assert.NotRegexp(t, `sesame|open[^ ]|%se|123`, err.Error(), url)
		}
	}
}

func TestURLsThatRightlyHoldAnAtSignAreTaken(t *testing.T) {
	for name, urls := range map[string][]string{
		"DATABASE_URL": {
			"postgres://u:p%40ss@h/d", "postgres://u:p?s#s@h/d", "postgres://h:5432/d?user=me@example.com&password=p@ss",
			"postgres://u:p@h/d?application_name=a@b", "host=h user=me@example.com password='p@ss/w rd'", "postgres:///d?host=/run/postgresql",
		},
		"REDIS_URL":         {"redis://:p@ss@h:6379/0", "redis+sentinel://:p@h:26379/0?master_name=m&password=p@ss", "unix:///run/redis@1/redis.sock"},
		"DOORSTEP_SMTP_URL": {"smtp://me@example.com:p@h:587"},
	} {
		for _, url := range urls {
			_, err := loadWith(name, url)
			assert.NoError(t, err, url)
		}
	}
}
