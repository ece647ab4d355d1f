package models

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func requireRefusal(t *testing.T, err error) {
	t.Helper()
	var refusal *Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, 4, refusal.Status/100)
}

func FuzzEventID(f *testing.F) {
	f.Add(NewEventID().String())
	f.Add("evt_")
	f.Fuzz(func(t *testing.T, text string) {
		id, ok := ParseEventID(text)
		require.Equal(t, ok, strings.ToLower(text) == id.String() && strings.HasPrefix(text, eventIDPrefix))
	})
}

func FuzzEventTypeAndPattern(f *testing.F) {
	for _, text := range []string{"invoice.paid", "invoice.*", "*", "a..b", "*.a", "a*", "é", "orders/create", "a:b.*", "orders/*"} {
		f.Add(text)
	}
	dotted := regexp.MustCompile(`^[\w:/-]+(\.[\w:/-]+)*$`)
	isType := func(text string) bool { return dotted.MatchString(text) && len(text) <= maxTypeLength }
	f.Fuzz(func(t *testing.T, text string) {
		require.Equal(t, isType(text), CheckEventType("type", text) == nil)
		require.Equal(t, text == "*" || isType(strings.TrimSuffix(text, ".*")), CheckPattern("type", text) == nil)
	})
}

func FuzzMoment(f *testing.F) {
	for _, text := range []string{"2027-01-02T10:00:00Z", "2027-01-02 10:00:00.5 05:30", "0001-01-01t00:00:00+23:59", "ſ"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var moment, again Moment
		if moment.UnmarshalText(text) != nil {
			return
		}
		written, err := moment.MarshalText()
		require.NoError(t, err)
		require.NoError(t, again.UnmarshalText(written))
		require.Equal(t, moment, again)
	})
}

func FuzzCursor(f *testing.F) {
	f.Add(NewCursor("feed", "42"), "42")
	f.Add("!", "-1")
	f.Fuzz(func(t *testing.T, cursor, position string) {
		for _, request := range []PageRequest{{Cursor: cursor}, {Cursor: NewCursor("feed", position)}} {
			if n, err := request.Number("feed"); err != nil {
				require.Same(t, ErrBadCursor, err)
			} else {
				require.GreaterOrEqual(t, n, int64(0))
			}
		}
		_, err := PageRequest{Cursor: NewCursor("feed", position)}.Position("keys")
		require.Error(t, err, "another list's cursor")
	})
}

func FuzzRetryAfter(f *testing.F) {
	for _, header := range []string{"120", "-1", "99999999999999999999", "Sat, 02 Jan 2027 10:00:00 GMT", "soon"} {
		f.Add(header)
	}
	now := time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, header string) {
		wait := RetryAfter(http.StatusTooManyRequests, header, now)
		require.True(t, wait >= 0 && wait <= 24*time.Hour, wait)
		require.Zero(t, RetryAfter(http.StatusInternalServerError, header, now))
	})
}

func FuzzKeyring(f *testing.F) {
	key := strings.Repeat("A", 43) + "="
	f.Add(key+" , "+key, []byte("sealed"))
	f.Add(key+",", []byte{})
	f.Fuzz(func(t *testing.T, list string, junk []byte) {
		ring, err := ParseKeyring(list)
		if err != nil {
			require.Regexp(t, "^key [0-9]+ is not the base64 of 32 bytes; make one with `[a-z0-9 -]+`$", err.Error())
			return
		}
		value, err := ring.Open("owner", ring.Seal("owner", string(junk)))
		require.NoError(t, err)
		require.Equal(t, string(junk), value)
		if len(junk) > 0 {
			_, err = ring.Open("other", ring.Seal("owner", string(junk)))
			require.ErrorIs(t, err, ErrUndecryptable)
			_, err = ring.Open("owner", junk)
			require.ErrorIs(t, err, ErrUndecryptable)
		}
	})
}

// Brackets inside strings must not count, and real ones must.
func FuzzDataDepth(f *testing.F) {
	f.Add(uint8(128), `"[[\"{"`)
	f.Add(uint8(127), `{"a":[]}`)
	f.Fuzz(func(t *testing.T, levels uint8, core string) {
		if !json.Valid([]byte(core)) {
			return
		}
		depth, deepest := int(levels), int(levels)
		decoder := json.NewDecoder(strings.NewReader(core))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		err := checkData("data", []byte(strings.Repeat("[", int(levels))+core+strings.Repeat("]", int(levels))))
		require.Equal(t, deepest > MaxDataDepth, err != nil)
	})
}
