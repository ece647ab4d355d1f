package parse

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// units has no month or year, whose lengths vary.
var units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
}

var (
	termForm = regexp.MustCompile(`(\d*\.\d+|\d+)(?:[\s\pZ]*(\pL+)|[\s\pZ]|$)`)
	// doubtfulNumber could be one number, as in 1,800 or 1 800 or 1,5h, or could be two.
	doubtfulNumber = regexp.MustCompile(`(?:^|[^\d.])(\d{1,3}[,\pZ]\d{3}(?:\b|\pL)|\d+,\d+\pZ*\pL+)`)
)

// A term is a number with its unit, such as the 30m of 1h30m.
type term struct {
	length time.Duration
	// unit is 0 if none was given, and the length is then in seconds.
	unit time.Duration
}

// Duration reads a length of time such as 90s, 1h30m, 1.5 hours or 30d. Any number but 0 needs a unit.
func Duration(text string) (time.Duration, error) {
	terms, err := readTerms(text)
	if err != nil {
		return 0, err
	}
	return sum(text, terms)
}

// Waits reads a list of durations with commas between them, in which a bare number is seconds. Space also separates
// waits, unless the units fall from one to the next, as in 1h 30m.
func Waits(text string) ([]time.Duration, error) {
	if doubt := doubtfulNumber.FindStringSubmatch(text); doubt != nil {
		return nil, fmt.Errorf("holds %.40q, which could be one wait or two: write numbers as 1800 or 1.5h, "+
			"and put a comma and a space between waits", doubt[1])
	}
	waits := []time.Duration{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;\n", r) }) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		more, err := readWaits(item)
		if err != nil {
			return nil, err
		}
		waits = append(waits, more...)
	}
	return waits, nil
}

// readWaits reads what stands between two commas.
func readWaits(text string) ([]time.Duration, error) {
	terms, err := readTerms(text)
	if err != nil {
		return nil, fmt.Errorf("holds a wait that %w", err)
	}
	var lengths []time.Duration
	falls := 0
	for i, t := range terms {
		lengths = append(lengths, t.length)
		if i > 0 && t.unit < terms[i-1].unit {
			falls++
		}
	}
	if falls == 0 {
		return lengths, nil
	}
	total, err := sum(text, terms)
	if err != nil || falls < len(terms)-1 {
		return nil, fmt.Errorf("holds %.40q, which could be one wait or several: give each number its unit, "+
			"and put commas between waits", text)
	}
	return []time.Duration{total}, nil
}

func readTerms(text string) (terms []term, err error) {
	matches := termForm.FindAllStringSubmatch(text, -1)
	if matches == nil || strings.TrimSpace(termForm.ReplaceAllString(text, "")) != "" {
		return nil, notDuration(text)
	}
	for _, match := range matches {
		number, word := match[1], match[2]
		if word == "M" {
			return nil, fmt.Errorf("must have m for minutes or d for days, since M could mean months; got %.40q", text)
		}
		unit, known := units[strings.ToLower(word)]
		if !known && word != "" {
			return nil, notDuration(text)
		}
		amount, err := strconv.ParseFloat(number, 64)
		length := math.Round(amount * float64(cmp.Or(unit, time.Second)))
		if err != nil || length >= math.MaxInt64 {
			return nil, tooLong(text)
		}
		terms = append(terms, term{time.Duration(length), unit})
	}
	return terms, nil
}

func sum(text string, terms []term) (total time.Duration, err error) {
	for _, t := range terms {
		if t.unit == 0 && t.length != 0 {
			return 0, notDuration(text)
		}
		if total += t.length; total < 0 {
			return 0, tooLong(text)
		}
	}
	return total, nil
}

func notDuration(text string) error {
	return fmt.Errorf("must be a length of time in s, m, h, d or w, such as 30s, 90m or 7d, not %.40q", text)
}

func tooLong(text string) error { return fmt.Errorf("must be under 290 years, not %.40q", text) }
