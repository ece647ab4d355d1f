package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

const (
	// batchBytes leaves room under the server's limit for one more event of the largest size, and for keys and tags.
	batchBytes = models.MaxBatchBytes / 4
	// batchPatience is how long the events of a slow pipe wait for others.
	batchPatience = 200 * time.Millisecond
)

// A load turns an input into batches.
type load struct {
	input *input
	// name is empty for a stream that has none, whose events are always new.
	name string
	// defaults has the environment, the ordering key and the tags of events that give none.
	defaults doorstep.NewEvent
}

type batch struct {
	events []doorstep.NewEvent
	lines  []int
	// bytesRead is about how far into the source its last event is.
	bytesRead int64
	// end, on the last batch, is io.EOF or what is wrong with the line after it.
	end error
}

type read struct {
	entry
	err error
}

// batches reads ahead by one batch. The channel closes after the last, or when ctx ends.
func (l *load) batches(ctx context.Context) <-chan batch {
	reads, batches := make(chan read, 16), make(chan batch)
	go l.read(ctx, reads)
	go func() {
		defer close(batches)
		for {
			b := gather(ctx, reads)
			b.bytesRead = l.input.bytesRead.Load()
			if !offer(ctx, batches, b) || b.end != nil {
				return
			}
		}
	}()
	return batches
}

// read gives each event of a named input that has no id or idempotency key a digest of the input up to it. So a rerun
// has the same keys however it is batched and whatever follows, while identical lines differ, and no state has to be kept.
func (l *load) read(ctx context.Context, reads chan<- read) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", l.name)
	for {
		e, err := l.input.next()
		if l.name != "" {
			digest.Write(e.text)
			key := "send:" + base64.RawURLEncoding.EncodeToString(digest.Sum(nil)[:18])
			if e.event.ID == "" {
				e.event.IdempotencyKey = cmp.Or(e.event.IdempotencyKey, key)
			}
		}
		e.event.Environment = cmp.Or(e.event.Environment, l.defaults.Environment)
		e.event.OrderingKey = cmp.Or(e.event.OrderingKey, l.defaults.OrderingKey)
		if len(e.event.Tags) == 0 {
			e.event.Tags = l.defaults.Tags
		}
		if !offer(ctx, reads, read{e, err}) || err != nil {
			return
		}
	}
}

func gather(ctx context.Context, reads <-chan read) (b batch) {
	var patience <-chan time.Time
	for size := 0; len(b.events) < models.MaxBatchEvents && size < batchBytes; {
		select {
		case r := <-reads:
			if b.end = r.err; r.err != nil {
				return b
			}
			b.events, b.lines, size = append(b.events, r.event), append(b.lines, r.line), size+len(r.text)
			if patience == nil {
				patience = time.After(batchPatience)
			}
		case <-patience:
			return b
		case <-ctx.Done():
			return batch{end: ctx.Err()}
		}
	}
	return b
}

func offer[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// explain turns the server's events[3] into the line that it came from.
func (b batch) explain(err error) error {
	var index int
	if refusal, ok := errors.AsType[*doorstep.Error](err); ok {
		if n, _ := fmt.Sscanf(refusal.Detail, "events[%d]: ", &index); n == 1 && index >= 0 && index < len(b.lines) {
			_, refusal.Detail, _ = strings.Cut(refusal.Detail, ": ")
			return fmt.Errorf("line %d: %w", b.lines[index], refusal)
		}
	}
	return err
}
