package parse

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "720h": 30 * day, "30d": 30 * day, "30D": 30 * day, " 30 days ": 30 * day,
		"1h30m": 90 * time.Minute, "1h 30m": 90 * time.Minute, "1.5 Hours": 90 * time.Minute, ".5d": 12 * time.Hour,
		"2w": 14 * day, "5\u00a0min": 5 * time.Minute, "1h0m0s": time.Hour, "0.1s": 100 * time.Millisecond,
	} {
		got, err := Duration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, cause := range map[string]string{
		"": "such as", "15": "such as", "1h30": "such as", "-1h": "such as", "soon": "such as", "1,5h": "such as",
		"1.2.3h": "such as", "1 month": "such as", "1M": "months", "999999d": "290 years", "10000w 10000w": "290 years",
	} {
		_, err := Duration(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestWaits(t *testing.T) {
	for text, want := range map[string][]float64{
		"": {}, "1h 30m": {5400}, "5 min, 2 h": {300, 7200}, "1d": {86400}, "30, 5m, 2h,": {30, 300, 7200},
		"30s 5m 2h": {30, 300, 7200}, "5m 5m": {300, 300}, "10 20 40": {10, 20, 40}, "10,20,40": {10, 20, 40},
		"60, 300, 1800": {60, 300, 1800}, "30s,5m,1h30m": {30, 300, 5400}, "1m; 1h 30m; 0": {60, 5400, 0}, "1800,3600": {1800, 3600},
	} {
		waits, err := Waits(text)
		require.NoError(t, err, text)
		got := []float64{}
		for _, wait := range waits {
			got = append(got, wait.Seconds())
		}
		assert.Equal(t, want, got, text)
	}
	for text, cause := range map[string]string{
		"1,800": "one wait or two", "30, 1,800s": "one wait or two", "1 800": "one wait or two", "1,5h": "one wait or two",
		"5m 1h 30m": "one wait or several", "1h 30": "one wait or several", "30, soon": `"soon"`, "-5": `"-5"`,
	} {
		_, err := Waits(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestTime(t *testing.T) {
	afternoon := time.Date(2027, 1, 4, 15, 30, 0, 0, time.UTC)
	for want, texts := range map[time.Time][]string{
		time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC): {"2027-01-04"},
		afternoon.Add(250 * time.Millisecond): {
			"2027-01-04T15:30:00.25Z", "2027-01-04T16:30:00,250000000+01:00", "2027-01-04 15:30:00.25+00", "1799076600250",
			"2027-01-04 16:30:00.25 +0100 CET m=+0.000012",
		},
		afternoon: {
			"2027-01-04t15:30:00z", "2027-01-04T15:30Z", "2027-01-04T10:30:00-0500", "2027-01-04 21:00:00+05:30", "20270104T153000Z",
			"2027-01-04T21:00:00 05:30", "2027-01-04 16:30:00 01", "2027-01-04 16:30:00  0100", "2027-01-04 16:30:00 +0100",
			"2027-01-04 15:30:00 UTC", "2027-01-04 15:30 UTC", "2027-01-04 15:30:00 +0000 UTC", "2027-01-04 19:30:00 +0400 +04",
			"2027-01-04T16:30:00+01:00[Europe/Paris]", "2027-01-04T15:30Z[UTC]", "2027-01-04 16:30 UTC+01:00", "1799076600",
			"Mon, 04 Jan 2027 15:30:00 GMT", "Mon, 4 Jan 2027 16:30:00 +0100", "Mon Jan  4 15:30:00 UTC 2027",
			"Mon Jan  4 03:30:00 PM UTC 2027", "Mon 04 Jan 2027 03:30:00 PM UTC", "Mon  4 Jan 15:30:00 GMT 2027",
			"Mon Jan  4 19:30:00 +04 2027", "Mon 2027-01-04 15:30:00 UTC", "Mon Jan 4 16:30:00 2027 +0100",
			"Mon Jan 04 2027 16:30:00 GMT+0100 (Central European Standard Time)", "04/Jan/2027:10:30:00 -0500",
		},
	} {
		for _, text := range texts {
			got, err := Time(text)
			if assert.NoError(t, err, text) {
				assert.Equal(t, want, got, text)
			}
		}
	}
	for cause, texts := range map[string][]string{
		"needs an offset": {"2027-01-04T15:30:00", "2027-01-04 15:30", "Mon Jan 4 15:30:00 2027", "Mon Jan  4 15:30:00 IST 2027"},
		"must be a date":  {"", "yesterday", "01/04/2027", "2027-02-30", "20270104", "2027", "9999-12-31T23:59:59-01:00"},
	} {
		for _, text := range texts {
			_, err := Time(text)
			assert.ErrorContains(t, err, cause, text)
		}
	}
}

func TestNearest(t *testing.T) {
	known := []string{"status", "environment", "type", "endpoint_id", "tag", "since", "until", "limit", "cursor"}
	for name, want := range map[string]string{
		"tags": "tag", "Status": "status", "env": "environment", "endpoint": "endpoint_id", "event_type": "type", "snice": "since",
	} {
		assert.Equal(t, want, Nearest(name, known), name)
	}
}
