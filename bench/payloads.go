package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"
)

// A mark carries an event's number and the time of its publish, inside one string so that they survive re-encoding.
// Its key comes first even after a server has sorted the keys, so the receiver's search ends at once.
const (
	marker       = "LGMARK:"
	markOpening  = `{"!mark":"` + marker
	markMaxBytes = len(markOpening) + 48
)

// payloads makes the data of events.
type payloads struct {
	prepared    [][]byte // JSON objects, taken in turn
	randomBytes int      // the size of each, if none are prepared
}

func newPayloads(w workload) (p payloads, err error) {
	switch {
	case w.payloadFile != "":
		p.prepared, err = readPayloads(w.payloadFile)
	case w.lifelike:
		p.prepared = generateDocuments()
	default:
		p.randomBytes = w.bodyBytes
	}
	return p, err
}

// readPayloads returns the data of a file that has a publish request on each line.
func readPayloads(path string) (all [][]byte, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read -payloads: %w", err)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var request struct {
			Data json.RawMessage `json:"data"`
		}
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, fmt.Errorf("line %d of %s: %w", i+1, path, err)
		}
		var members map[string]json.RawMessage
		if json.Unmarshal(request.Data, &members) != nil || len(members) == 0 {
			return nil, fmt.Errorf(`line %d of %s: "data" must be an object that is not empty`, i+1, path)
		}
		all = append(all, request.Data)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no events", path)
	}
	return all, nil
}

// wrap returns an event's marked data between before and after, in one allocation if the data is prepared.
func (p payloads) wrap(before string, seq int, after string) []byte {
	object := p.object(seq)
	b := make([]byte, 0, len(before)+markMaxBytes+len(object)+len(after))
	b = append(b, before...)
	b = append(b, markOpening...)
	b = strconv.AppendInt(b, int64(seq), 10)
	b = append(b, ':')
	b = strconv.AppendInt(b, time.Now().UnixNano(), 10)
	b = append(b, `",`...)
	b = append(b, object[1:]...)
	return append(b, after...)
}

func (p payloads) object(seq int) []byte {
	if len(p.prepared) > 0 {
		return p.prepared[seq%len(p.prepared)]
	}
	const envelope = 64
	pad := make([]byte, max(0, p.randomBytes-envelope)*3/4)
	for i := range pad {
		pad[i] = byte(rand.UintN(256))
	}
	return append(base64.RawURLEncoding.AppendEncode([]byte(`{"pad":"`), pad), `"}`...)
}

// readMark finds the mark in a webhook's body.
func readMark(body []byte) (seq int, sent time.Time, ok bool) {
	_, rest, _ := bytes.Cut(body, []byte(marker))
	mark, _, closed := bytes.Cut(rest, []byte(`"`))
	number, nanos, _ := bytes.Cut(mark, []byte(":"))
	seq, seqErr := strconv.Atoi(string(number))
	unixNano, timeErr := strconv.ParseInt(string(nanos), 10, 64)
	return seq, time.Unix(0, unixNano), closed && seqErr == nil && timeErr == nil
}
