package models

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A Retry is a schedule of attempts.
type Retry struct {
	Preset         string `json:"preset,omitempty" enum:"patient,brief" doc:"A published schedule. Give this or delays_seconds."`
	DelaysSeconds  []int  `json:"delays_seconds,omitzero" maxItems:"100" nullable:"false" doc:"The wait after each failure. There is one attempt more than there are waits." example:"[5,60,600]"`
	TimeoutSeconds *int   `json:"timeout_seconds,omitempty" minimum:"1" maximum:"60" doc:"How long a receiver has to answer."`
}

// RetryPresets are the published schedules.
var RetryPresets = map[string]Retry{
	"patient": {Preset: "patient", DelaysSeconds: []int{60, 300, 1800, 7200, 21600, 43200, 86400}, TimeoutSeconds: new(10)},
	"brief":   {Preset: "brief", DelaysSeconds: []int{10, 20, 40, 80}, TimeoutSeconds: new(15)},
}

const (
	maxRetries    = 100
	maxDelay      = 30 * 24 * 60 * 60
	maxRetryAfter = 24 * time.Hour
	maxSpread     = time.Minute
	// MaxTimeout is the longest that an organisation can let an attempt take.
	MaxTimeout = time.Minute
)

// Timeout returns how long an attempt may take.
func (r Retry) Timeout() time.Duration {
	return time.Duration(valueOr(r.TimeoutSeconds, 0)) * time.Second
}

// WaitAfter returns the wait that follows the failure of the given attempt, counted from 1.
// It is lengthened at random, so that failures of one moment do not all return at one moment.
// ok is false if that was the last.
func (r Retry) WaitAfter(attempt int, retryAfter time.Duration) (wait time.Duration, ok bool) {
	if attempt > len(r.DelaysSeconds) {
		return 0, false
	}
	wait = time.Duration(r.DelaysSeconds[attempt-1]) * time.Second
	wait += rand.N(min(wait/10, maxSpread) + 1) //nolint:gosec // it only spreads load
	return max(wait, retryAfter), true
}

// RetryAfter returns how long a response asks us to stay away, or 0.
func RetryAfter(status int, header string, now time.Time) time.Duration {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0
	}
	header = strings.TrimSpace(header)
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	seconds, _ := strconv.ParseUint(header, 10, 31) // 0 if malformed, the largest value if too large
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

func (r Retry) check() error {
	if _, known := RetryPresets[r.Preset]; !known && r.Preset != "" {
		return Invalid("retry.preset", "must be patient or brief")
	}
	if len(r.DelaysSeconds) > maxRetries {
		return Invalid("retry.delays_seconds", "lists more than the limit of %d waits", maxRetries)
	}
	for _, delay := range r.DelaysSeconds {
		if err := checkRange("retry.delays_seconds", delay, 0, maxDelay); err != nil {
			return err
		}
	}
	return checkRange("retry.timeout_seconds", valueOr(r.TimeoutSeconds, 1), 1, int(MaxTimeout.Seconds()))
}
