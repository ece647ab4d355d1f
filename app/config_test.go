package app

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var leastSettings = map[string]string{
	"DATABASE_URL":            "postgres://127.0.0.1/doorstep",
	"REDIS_URL":               "redis://127.0.0.1",
	"DOORSTEP_ADMIN_KEY":      strings.Repeat("k", minAdminKeyLength),
	"DOORSTEP_ENCRYPTION_KEY": strings.Repeat("A", 43) + "=",
	"DOORSTEP_SMTP_URL":       "smtp://127.0.0.1",
	"DOORSTEP_MAIL_FROM":      "webhooks@example.com",
}

func loadWith(name, value string) (Config, error) {
	environ := maps.Clone(leastSettings)
	environ[name] = value
	return LoadConfig(environ)
}

func TestPastedSettingsLoseTheirSpace(t *testing.T) {
	for name, value := range leastSettings {
		cfg, err := loadWith(name, " "+value+"\r\n")
		require.NoError(t, err)
		require.Equal(t, leastSettings["DOORSTEP_ADMIN_KEY"], cfg.AdminKey)
	}
}

func TestErrorsQuoteNoSecretSetting(t *testing.T) {
	for name, value := range map[string]string{
		"DATABASE_URL": "postgres://u:sesame@h:x", "REDIS_URL": "redis://u:sesame%@h", "DOORSTEP_SMTP_URL": "smtp://u:sesame%@h",
		"DOORSTEP_ADMIN_KEY": "sesame", "DOORSTEP_ENCRYPTION_KEY": "sesame",
	} {
		_, err := loadWith(name, value)
		require.ErrorContains(t, err, name)
		require.NotContains(t, err.Error(), "sesame")
	}
}

// A setting is taken, within its bounds, or refused by name. Loading settings connects to nothing.
func FuzzSettings(f *testing.F) {
	for _, value := range []string{
		"redis+sentinel://:p@127.0.0.1:26379/0?master_name=m&addr=127.0.0.1:1", "smtps://u:p@127.0.0.1:465", "10.0.0.0/8, ::1/128",
		"https://example.com/", ":8080", "X-Acme-", "#0F766E", "90m", "-1", "0", "BRIEF", "A <a@example.com>",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for name := range strings.FieldsSeq(`REDIS_URL DOORSTEP_SMTP_URL DOORSTEP_MAIL_FROM DOORSTEP_LISTEN DOORSTEP_PUBLIC_URL DOORSTEP_ALLOW_NETWORKS
			DOORSTEP_HEADER_PREFIX DOORSTEP_RETRY DOORSTEP_MAX_IN_FLIGHT DOORSTEP_BRAND_COLOR DOORSTEP_SWEEP_INTERVAL DOORSTEP_LOG_LEVEL`) {
			cfg, err := loadWith(name, value)
			if err != nil {
				require.ErrorContains(t, err, name+": ")
				continue
			}
			require.True(t, cfg.SweepInterval > 0 && cfg.SweepInterval <= time.Minute)
			require.Positive(t, cfg.Defaults.Limits.MaxInFlight)
			require.Positive(t, cfg.Defaults.Retry.Timeout())
			require.Regexp(t, `^[a-z0-9-]+$`, cfg.Rules.HeaderPrefix)
			require.Regexp(t, `^(#[0-9a-f]{6})?$`, cfg.BrandColor)
		}
	})
}
