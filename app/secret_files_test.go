package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"doorstep/internal/secretfile"
)

func fileOf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestASecretsFileAsPeopleSaveIt(t *testing.T) {
	const secret = `a "key" with $pace, # and ü in it=`
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret + "\r\n")
	require.NoError(t, err)
	for _, content := range []string{secret, secret + "\n", secret + "\r\n", "\ufeff" + secret + "\r\n", "\n " + secret + " \n\n", powerShell} {
		cfg, err := loadSSO(map[string]string{
			"DOORSTEP_ADMIN_KEY": "", "DOORSTEP_ADMIN_KEY_FILE": fileOf(t, content),
			oidcClientSecret: "", oidcClientSecret + "_FILE": fileOf(t, content),
		})
		require.NoError(t, err)
		assert.Equal(t, secret, cfg.AdminKey)
		assert.Equal(t, secret, cfg.SSO.ClientSecret)
	}
}

func TestABadSecretsFileIsNamedAndNotQuoted(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for path, says := range map[string]string{
		missing:                          `missing": no such file`,
		t.TempDir():                      "is a directory",
		"postgres://u:sesame@h/d":        "the file that it names: no such file",
		"/sesame":                        "the file that it names: no such file",
		"sesame":                         "the file that it names: no such file",
		fileOf(t, ""):                    "is empty",
		fileOf(t, "\ufeff\r\n"):          "is empty",
		fileOf(t, "# comment\nsesame"):   "more than one line",
		fileOf(t, "DATABASE_URL=sesame"): "the value alone",
		fileOf(t, "sesame\xfc"):          "UTF-8",
		fileOf(t, "s\x00esame"):          "UTF-8",
		fileOf(t, strings.Repeat("sesame", 12000)): "64 KiB",
		fileOf(t, "mysql://u:sesame@h/d"):          "must be a Postgres URL",
	} {
		_, err := loadSSO(map[string]string{"DATABASE_URL": "", "DATABASE_URL_FILE": path})
		require.ErrorContains(t, err, says)
		assert.Regexp(t, "^DATABASE_URL_FILE: [^\n]*$", err.Error())
		assert.NotContains(t, err.Error(), "sesame")
	}
}

func TestEverySecretOfTheServerTakesAFileButNotBothForms(t *testing.T) {
	for _, name := range secretfile.Settings {
		assert.Empty(t, warningsFor(map[string]string{name + "_FILE": "x"}))
		if name == relayFromVariable || name == "DOORSTEP_KEY" {
			continue
		}
		_, err := loadSSO(map[string]string{name: "sesame", name + "_FILE": fileOf(t, "sesame")})
		require.EqualError(t, err, name+"_FILE: "+name+" is set too; give only one of them")
	}
	assert.Contains(t, warningsFor(map[string]string{"DOORSTEP_LISTEN_FILE": "x"}), "nearest=DOORSTEP_LISTEN")
}

func TestTheCollectorsHeadersFromAFileBecomeTheVariable(t *testing.T) {
	s := &settings{environ: map[string]string{"OTEL_EXPORTER_OTLP_HEADERS_FILE": fileOf(t, "api-key=sesame\n")}}
	s.config()
	assert.Equal(t, map[string]string{"OTEL_EXPORTER_OTLP_HEADERS": "api-key=sesame"}, s.environ)
}
