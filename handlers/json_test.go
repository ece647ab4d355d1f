package handlers

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func FuzzDecode(f *testing.F) {
	for _, body := range []string{
		"\ufeff" + `{"type":"a","data":{"z":1, "a":1e999,"a":"\ud800"},"tags":["x"]}`, `{"events":[{"type":7}]}`, `{"events":[null,{"data":[[`,
		`{"limits":{"per_minute":null},"retry":{"delays_seconds":[1.5]}}`, `{"headers":{"a":"b"},"event_types":null}`, `{"since":"2027-01-02T10:00:00Z"}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, target := range []any{new(models.NewEvent), new(Batch), new(models.OrgChange), new(models.EndpointChange), new(struct {
			Since models.Moment `json:"since"`
		})} {
			if err := decode(body, target); err != nil {
				var refusal *models.Error
				require.ErrorAs(t, err, &refusal)
				require.Equal(t, 4, refusal.Status/100)
				require.Less(t, len(refusal.Detail), 1000)
			} else if event, ok := target.(*models.NewEvent); ok && event.Check() == nil {
				require.True(t, bytes.Contains(body, event.Data), "data keeps its bytes")
				require.True(t, json.Valid((&models.Event{Type: event.Type, Data: event.Data}).Body()))
			}
		}
	})
}

func FuzzCompressedBody(f *testing.F) {
	f.Add([]byte("\x1f\x8b\x08"), uint16(100))
	f.Add(bytes.Repeat([]byte("x"), 20_000), uint16(18_000))
	f.Fuzz(func(t *testing.T, content []byte, limit uint16) {
		reserved := smallBody
		reserve := func(bytes int) error {
			reserved = bytes + 1
			return nil
		}
		if body, err := readAll(bytes.NewReader(content), -1, true, int(limit), reserve); err == nil {
			require.LessOrEqual(t, len(body), int(limit)+1)
		}
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err := writer.Write(content)
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		if packed.Len() <= int(limit) {
			body, err := readAll(&packed, packed.Len(), true, int(limit), reserve)
			require.NoError(t, err)
			require.LessOrEqual(t, len(body), reserved)
			require.Equal(t, string(content[:min(len(content), int(limit)+1)]), string(body))
		}
	})
}
