package app

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"doorstep/internal/redisdb"
	"doorstep/models/store/postgres"
)

// A password with a character that is not encoded gets cut there, and its rest is taken for a host, a path or a
// parameter, which errors quote. So such a URL is refused before a driver sees it.
var errRawCharacter = errors.New("has an @, /, ? or # that is not percent-encoded, most likely in the password: " +
	"write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")

var (
	// freeTextParameter is one whose value can rightly hold an @.
	freeTextParameter = regexp.MustCompile(`[?&]\w*(user|password|name|host|ssl|file|options)\w*=[^&]*`)
	keywordForm       = regexp.MustCompile(`^[a-z_]+\s*=`)
	quotedText        = regexp.MustCompile(`"(\\.|[^"\\])*"`)
)

// checkCredentials refuses a URL whose password does not end before its host does.
func checkCredentials(text string) error {
	_, rest, _ := strings.Cut(freeTextParameter.ReplaceAllString(text, ""), "://")
	credentials := rest[:max(strings.LastIndex(rest, "@"), 0)]
	if strings.Contains(credentials, ":") && strings.ContainsAny(credentials, "/?#") {
		return errRawCharacter
	}
	return nil
}

//nolint:gosec // It is an example.
const databaseURLForm = "must be a Postgres URL, such as postgres://user:password@host:5432/database"

// checkDatabaseURL also lets through Postgres's other form, host=… password=….
func checkDatabaseURL(text string) error {
	if keywordForm.MatchString(text) {
		return nil
	}
	scheme, rest, _ := strings.Cut(text, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return errors.New(databaseURLForm + "; it does not start with postgres:// or postgresql://")
	}
	// For Postgres the credentials end at the first @, and can hold any other character but a /.
	end := strings.IndexAny(rest, "@/")
	if end < 0 || rest[end] == '/' {
		return checkCredentials(text)
	}
	if strings.Contains(freeTextParameter.ReplaceAllString(rest[end+1:], ""), "@") {
		return errRawCharacter
	}
	return nil
}

func parseDatabaseURL(text string) (*pgxpool.Config, error) {
	if err := checkDatabaseURL(text); err != nil {
		return nil, err
	}
	config, err := postgres.ParseURL(text)
	if err != nil {
		return nil, fmt.Errorf("cannot be used: %s", postgresCause(err))
	}
	return config, nil
}

// postgresCause returns the driver's reason, less the URL and the pieces of it that the reason quotes.
func postgresCause(err error) string {
	if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bare := *failure
		bare.ConnString = ""
		err = &bare
	}
	return withoutQuotes(strings.TrimPrefix(err.Error(), "cannot parse ``: "))
}

func parseRedisURL(text string) (redisdb.Address, error) {
	if err := checkCredentials(text); err != nil {
		return redisdb.Address{}, err
	}
	address, err := redisdb.ParseURL(text)
	if err == nil || !strings.Contains(text, "://") {
		return address, err
	}
	isSentinel := strings.Contains(text, "+sentinel://")
	if !isSentinel && strings.Contains(text, "password=") { // What follows a raw & in it would be named as an option.
		return address, fmt.Errorf("%w; a server's password goes before its host, and & is written %%26", err)
	}
	_, cause := url.Parse(text)
	if failure, ok := errors.AsType[*url.Error](cause); ok {
		cause = failure.Err
	} else if !isSentinel {
		_, cause = redis.ParseURL(text)
	}
	if cause == nil {
		return address, err
	}
	return address, fmt.Errorf("%w; %s", err, withoutQuotes(strings.TrimPrefix(cause.Error(), "redis: ")))
}

func withoutQuotes(cause string) string {
	return quotedText.ReplaceAllStringFunc(cause, func(quoted string) string {
		if quoted == `"="` { // the driver's own word for what is missing
			return quoted
		}
		return `"…"`
	})
}
