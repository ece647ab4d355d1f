// Package ui holds the parts that every page is made of: words for numbers and times, fields, notices and charts.
package ui

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"doorstep/models"
)

const day = 24 * time.Hour

// Number groups a count's digits.
func Number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Capped words a count that stopped just past models.CountCap.
func Capped(n int64) string {
	if n > models.CountCap {
		return Number(int64(models.CountCap)) + "+"
	}
	return Number(n)
}

// Plural words a count with its noun.
func Plural[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Number(n) + " " + many
}

// Percent words a share. It rounds down, so that one failure is never shown as 100%.
func Percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1000+1e-9)/10, 'f', -1, 64) + "%"
}

// Latency words how long a response took.
func Latency(d time.Duration) string {
	if d < time.Millisecond {
		return "<1 ms"
	}
	if d < time.Second {
		return strconv.FormatInt(d.Milliseconds(), 10) + " ms"
	}
	return humanize.FtoaWithDigits(d.Seconds(), 2) + " s"
}

// Length words a length of time by its two largest units.
func Length(d time.Duration) string {
	pair := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		if rest := d % large / small; rest > 0 {
			return fmt.Sprintf("%d %s %d %s", int64(d/large), largeName, int64(rest), smallName)
		}
		return fmt.Sprintf("%d %s", int64(d/large), largeName)
	}
	switch d = max(d, 0).Round(time.Second); {
	case d >= 2*day:
		return pair(day, "days", time.Hour, "h")
	case d >= time.Hour:
		return pair(time.Hour, "h", time.Minute, "min")
	case d >= time.Minute:
		return pair(time.Minute, "min", time.Second, "s")
	}
	return fmt.Sprintf("%d s", int64(d/time.Second))
}

// Seconds is Length for a number of seconds.
func Seconds(n int) string { return Length(time.Duration(n) * time.Second) }

// Sentence makes an error's detail read as one.
func Sentence(detail string) string {
	if detail == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(detail)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(detail[size:], ".") + "."
}
