package app

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/internal/parse"
	"doorstep/internal/redisdb"
	"doorstep/jobs/send"
	"doorstep/mailer"
	"doorstep/models"
	"doorstep/sdk/webhook"
	"doorstep/sso"
	"doorstep/tracing/otlp"
)

const minAdminKeyLength = 24

// Config is the operator's settings, checked.
type Config struct {
	Database *pgxpool.Config
	Redis    redisdb.Address
	AdminKey string
	Listen   string
	// PublicURL is empty if it follows from the address that is listened on.
	PublicURL string
	Rules     models.EndpointRules
	Defaults  models.Policy
	InlineMax int
	LogLevel  slog.Level
	Mailer    *mailer.Mailer
	Tracing   otlp.Variables
	// SSO is nil if only keys sign in.
	SSO *sso.Provider
	// EgressProxy is nil if attempts go direct.
	EgressProxy *send.Proxy
	// BrandName and BrandColor are how the portal presents the operator.
	BrandName, BrandColor string
	TrustedProxies        models.Proxies
	AuditRetention        time.Duration

	SweepInterval, HealthInterval, WarnAfter, DisableAfter, Retention time.Duration
}

func readConfig() (Config, error) {
	environ, err := environment()
	if err != nil {
		return Config{}, err
	}
	return LoadConfig(environ)
}

// LoadConfig checks the variables. Its error names every one that is missing or wrong, and quotes none that is secret.
func LoadConfig(environ map[string]string) (Config, error) {
	s := &settings{environ: maps.Clone(environ)}
	cfg := s.config()
	return cfg, errors.Join(s.problems...)
}

func (s *settings) config() Config {
	cfg := Config{
		Database:  setting(s, "DATABASE_URL", required, parseDatabaseURL),
		Redis:     setting(s, "REDIS_URL", required, parseRedisURL),
		AdminKey:  setting(s, "DOORSTEP_ADMIN_KEY", required, parseAdminKey),
		Listen:    listenSetting(s),
		PublicURL: setting(s, "DOORSTEP_PUBLIC_URL", "", parsePublicURL),
		Rules: models.EndpointRules{
			Keyring:      setting(s, "DOORSTEP_ENCRYPTION_KEY", required, models.ParseKeyring),
			Guard:        models.Guard{Allowed: setting(s, "DOORSTEP_ALLOW_NETWORKS", "", parseNetworks)},
			HeaderPrefix: setting(s, "DOORSTEP_HEADER_PREFIX", webhook.DefaultHeaderPrefix, parseHeaderPrefix),
		},
		Defaults: models.Policy{
			Retry:  setting(s, "DOORSTEP_RETRY", "patient", parsePreset),
			Format: setting(s, "DOORSTEP_FORMAT", models.PlainFormat, parseFormatName),
			Limits: models.Limits{
				MaxEndpoints: setting(s, "DOORSTEP_MAX_ENDPOINTS", "100", between(0, models.MaxMaxEndpoints)),
				PerMinute:    setting(s, "DOORSTEP_PER_MINUTE", "240", between(0, models.MaxPerMinute)),
				MaxInFlight:  setting(s, "DOORSTEP_MAX_IN_FLIGHT", "3", between(1, models.MaxMaxInFlight)),
			},
		},
		BrandName:      setting(s, "DOORSTEP_BRAND_NAME", "", func(name string) (string, error) { return name, models.CheckLine("it", name, 60) }),
		BrandColor:     setting(s, "DOORSTEP_BRAND_COLOR", "", parseColor),
		InlineMax:      setting(s, "DOORSTEP_INLINE_MAX", "4096", between(0, 1_000_000)),
		LogLevel:       setting(s, "DOORSTEP_LOG_LEVEL", "info", parseLogLevel),
		SweepInterval:  min(setting(s, "DOORSTEP_SWEEP_INTERVAL", "1m", parseDuration), time.Minute),
		HealthInterval: setting(s, "DOORSTEP_HEALTH_INTERVAL", "15m", parseDuration),
		WarnAfter:      setting(s, "DOORSTEP_WARN_AFTER", "24h", parseDuration),
		DisableAfter:   setting(s, "DOORSTEP_DISABLE_AFTER", "5d", parseDuration),
		Retention:      setting(s, "DOORSTEP_RETENTION", "30d", parseDuration),
		AuditRetention: setting(s, "DOORSTEP_AUDIT_RETENTION", "400d", parseDuration),
		EgressProxy:    setting(s, "DOORSTEP_EGRESS_PROXY", "", parseEgressProxy),
		TrustedProxies: setting(s, "DOORSTEP_TRUSTED_PROXIES", "", parseNetworks),
	}
	cfg.SSO = ssoSettings(s)
	s.inline("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS")
	cfg.Mailer = setting(s, "DOORSTEP_SMTP_URL", "", func(smtpURL string) (*mailer.Mailer, error) {
		if err := checkCredentials(smtpURL); err != nil {
			return nil, err
		}
		return mailer.New(smtpURL, setting(s, "DOORSTEP_MAIL_FROM", required, parseMailFrom))
	})
	cfg.Tracing = otlp.VariablesOf(s.environ)
	return cfg
}

func listenSetting(s *settings) string {
	return setting(s, "DOORSTEP_LISTEN", "127.0.0.1:8080", parseListen)
}

func newLogger(cfg Config) *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel}))
}

func parseAdminKey(text string) (string, error) {
	if len(text) < minAdminKeyLength {
		return "", fmt.Errorf("must be %d characters or more; make one with `openssl rand -hex 24`", minAdminKeyLength)
	}
	return text, nil
}

// parseListen keeps a bare port to this machine, as the default is.
func parseListen(text string) (string, error) {
	if _, err := parse.Int(text, 0, math.MaxUint16); err == nil {
		return net.JoinHostPort("127.0.0.1", text), nil
	}
	if _, _, err := net.SplitHostPort(text); err != nil || strings.Contains(text, "/") {
		return "", fmt.Errorf("must be a port, or host:port such as 127.0.0.1:8080 or :8080, not %q", text)
	}
	return text, nil
}

func parsePublicURL(text string) (string, error) {
	text = strings.TrimRight(text, "/")
	if u, err := url.Parse(text); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || u.RawQuery != "" || u.User != nil {
		return "", errors.New("must be a URL such as https://webhooks.example.com")
	}
	return text, nil
}

func parseEgressProxy(text string) (*send.Proxy, error) {
	if err := checkCredentials(text); err != nil {
		return nil, err
	}
	return send.ParseProxy(text)
}

func parseNetworks(text string) (networks []netip.Prefix, err error) {
	for item := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if address, err := netip.ParseAddr(item); err == nil {
			address = address.Unmap()
			item = netip.PrefixFrom(address, address.BitLen()).String()
		}
		network, err := netip.ParsePrefix(item)
		if err != nil {
			return nil, fmt.Errorf("must be a comma list of addresses or CIDRs, such as 10.0.0.0/8; %q is not one", item)
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

var headerPrefixForm = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

func parseHeaderPrefix(text string) (string, error) {
	prefix := strings.TrimSuffix(strings.ToLower(text), "-")
	if !headerPrefixForm.MatchString(prefix) || prefix == "webhook" {
		return "", fmt.Errorf("must be letters, digits and hyphens, such as x-acme, and not webhook; got %q", text)
	}
	return prefix, checkHeaderPrefix(prefix, slices.Collect(maps.Values(models.BuiltInFormats)))
}

var colorForm = regexp.MustCompile(`^#?[0-9A-Fa-f]{6}$`)

func parseColor(text string) (string, error) {
	if !colorForm.MatchString(text) {
		return "", fmt.Errorf("must be six hex digits, such as 0f766e, not %q", text)
	}
	return "#" + strings.ToLower(strings.TrimPrefix(text, "#")), nil
}

func parsePreset(text string) (models.Retry, error) {
	name, err := parse.Choice(text, slices.Sorted(maps.Keys(models.RetryPresets))...)
	return models.RetryPresets[name], err
}

func between(low, high int) func(string) (int, error) {
	return func(text string) (int, error) { return parse.Int(text, low, high) }
}

func parseDuration(text string) (time.Duration, error) {
	d, err := parse.Duration(text)
	if err == nil && d == 0 {
		return 0, errors.New("must be above zero")
	}
	return d, err
}

func parseLogLevel(text string) (level slog.Level, err error) {
	name, err := parse.Choice(text, "debug", "info", "warn", "warning", "error")
	if err != nil {
		return level, err
	}
	err = level.UnmarshalText([]byte(strings.Replace(name, "warning", "warn", 1)))
	return level, err
}

func parseMailFrom(text string) (string, error) {
	if _, err := mail.ParseAddress(text); err != nil {
		return "", fmt.Errorf("must be an e-mail address, such as Acme <webhooks@example.com>; got %q", text)
	}
	return text, nil
}
