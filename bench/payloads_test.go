package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedDocumentsAreJSONWithAMeanOf10KB(t *testing.T) {
	t.Parallel()
	documents, total := generateDocuments(), 0
	for _, document := range documents {
		require.True(t, json.Valid(document), "%s", document)
		total += len(document)
	}
	assert.InDelta(t, 10_000, total/len(documents), 200)
}

func TestTheMarkStaysFirstWhenKeysAreSorted(t *testing.T) {
	t.Parallel()
	before := time.Now()
	var members map[string]any
	require.NoError(t, json.Unmarshal(payloads{prepared: [][]byte{[]byte(`{"A":1}`)}}.wrap("", 7, ""), &members))
	sorted, err := json.Marshal(members)
	require.NoError(t, err)
	assert.Zero(t, bytes.Index(sorted, []byte(markOpening)), "%s", sorted)

	seq, sent, ok := readMark(sorted)
	require.True(t, ok)
	assert.Equal(t, 7, seq)
	assert.WithinRange(t, sent, before, time.Now())
	_, _, ok = readMark(sorted[:len(markOpening)+5])
	assert.False(t, ok, "a mark that is cut short")
}

func TestPayloadsComeFromAFile(t *testing.T) {
	t.Parallel()
	read := func(text string) ([][]byte, error) {
		path := filepath.Join(t.TempDir(), "events.ndjson")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return readPayloads(path)
	}
	got, err := read(`{"type":"a","data": {"b":1}}` + "\n\n")
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte(`{"b":1}`)}, got)

	for text, cause := range map[string]string{"": "no events", "\n{": "line 2", `{"data":[1]}`: "object", `{"data":{}}`: "empty"} {
		_, err := read(text)
		assert.ErrorContains(t, err, cause)
	}
}
