package parse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxTimeLength = 120

// timeLayouts are the forms that programs print, each with {zone} where its offset goes.
// None has both the day and the month as numbers before the year, since their order differs by country.
var timeLayouts = []string{
	"2006-01-02T15:04:05{zone}",       // RFC 3339
	"2006-01-02T15:04{zone}",          // ISO 8601
	"20060102T150405{zone}",           // ISO 8601, basic
	"2006-01-02 15:04:05{zone}",       // Postgres, Python, Ruby, Go
	"2006-01-02 15:04{zone}",          // by hand
	"Mon, 2 Jan 2006 15:04:05{zone}",  // HTTP, mail
	"Mon Jan 2 15:04:05{zone} 2006",   // date
	"Mon Jan 2 3:04:05 PM{zone} 2006", // date, in the United States
	"Mon 2 Jan 2006 3:04:05 PM{zone}", // the same, on other systems
	"Mon 2 Jan 15:04:05{zone} 2006",   // date, in Britain
	"Mon 2 Jan 2006 15:04:05{zone}",   // the same, on other systems
	"Mon 2006-01-02 15:04:05{zone}",   // systemd
	"Mon Jan 2 15:04:05 2006{zone}",   // git
	"Mon Jan 2 2006 15:04:05{zone}",   // JavaScript
	"2/Jan/2006:15:04:05{zone}",       // access logs
}

// timeRewrites bring the ways of writing an offset to Z, +01, +0100 or +01:00, with no space before it.
var timeRewrites = []struct {
	form *regexp.Regexp
	with string
}{
	// What follows an offset adds nothing: Go's monotonic reading, and the zone's name from Go, JavaScript or Java.
	{regexp.MustCompile(` M=\S+$`), ""},
	{regexp.MustCompile(`(:\d\d\S* ?(?:GMT)?[+-]\d\d:?\d\d|Z)(?: [A-Z]+| [+-]\d+| \(.*\)|\[.*\])$`), "$1"},
	// A + that is not escaped in a query arrives as a space.
	{regexp.MustCompile(`^(\d{4}-\d\d-\d\d[T ]\d\d:[\d:.,]+) +(\d\d(?::?\d\d)?)$`), "$1+$2"},
	{regexp.MustCompile(` *(?:UTC|GMT)?([+-]\d)`), "$1"},
	{regexp.MustCompile(` *(?:UTC|GMT|Z)\b`), "Z"},
}

// unixForm takes the years 2001 to 2286, in seconds or milliseconds. A shorter number is more likely something else.
var unixForm = regexp.MustCompile(`^[1-9]\d{9}(\d{3})?$`)

// Time reads a moment, and returns it in UTC. It takes RFC 3339, the forms that common programs print, Unix time,
// and a date alone, which is midnight UTC. A time of day must have an offset, or be in UTC or GMT.
func Time(text string) (time.Time, error) {
	tidy := strings.ToUpper(strings.TrimSpace(text))
	if len(tidy) > maxTimeLength {
		return time.Time{}, notTime(text)
	}
	if at, err := time.Parse(time.DateOnly, tidy); err == nil && at.Year() > 0 {
		return at, nil
	}
	if match := unixForm.FindStringSubmatch(tidy); match != nil {
		n, err := strconv.ParseInt(tidy, 10, 64)
		if match[1] == "" {
			n *= 1000
		}
		return time.UnixMilli(n).UTC(), err
	}
	for _, rewrite := range timeRewrites {
		tidy = rewrite.form.ReplaceAllString(tidy, rewrite.with)
	}
	if at, ok := inAnyLayout(tidy, "Z07:00", "Z0700", "Z07"); ok {
		return at, nil
	}
	// A zone's abbreviation is no offset: IST is in India, Ireland and Israel.
	if _, ok := inAnyLayout(tidy, "", " MST"); ok {
		return time.Time{}, fmt.Errorf("needs an offset from UTC, such as Z or +01:00, after the time in %.60q", text)
	}
	return time.Time{}, notTime(text)
}

func notTime(text string) error {
	return fmt.Errorf("must be a date such as 2027-01-02, or a time with its offset such as 2027-01-02T10:00:00Z, not %.60q", text)
}

func inAnyLayout(text string, zones ...string) (_ time.Time, ok bool) {
	for _, layout := range timeLayouts {
		for _, zone := range zones {
			at, err := time.Parse(strings.Replace(layout, "{zone}", zone, 1), text)
			if at = at.UTC(); err == nil && at.Year() >= 1 && at.Year() <= 9999 {
				return at, true
			}
		}
	}
	return time.Time{}, false
}
