// Package publish takes events in: it commits them in groups, and attempts inline the deliveries that can go
// at once. The rest it leaves in the backlog, and wakes the dispatcher.
package publish

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"doorstep/internal/batch"
	"doorstep/internal/turns"
	"doorstep/jobs/attempt"
	"doorstep/jobs/capacity"
	"doorstep/jobs/observe"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

// Options are what a Publisher needs.
type Options struct {
	Store     *store.Store
	Redis     *queue.Redis
	Attempts  *attempt.Runner
	Capacity  *capacity.Capacity
	Observers *observe.Observers
	// Wake tells the dispatcher of work, and SlotFreed that an inline attempt has ended.
	Wake      func(store.Wake)
	SlotFreed func(org int64)
	Lease     func([]store.DueDelivery) []*models.Lease
	// InlineMax is the most inline attempts at once.
	InlineMax int
}

// A Publisher stores events and starts their first attempts.
type Publisher struct {
	Options
	commits                   batch.Group[*store.Publication, commitResult]
	largeCommits, loneCommits *turns.Turns
	pacer                     *pacer

	inFlight atomic.Int64
	running  sync.WaitGroup
}

// New returns a publisher.
func New(options Options) *Publisher {
	p := &Publisher{Options: options, largeCommits: turns.New(commitsAlone), loneCommits: turns.New(commitsAlone), pacer: newPacer()}
	// Commits take no rest: publishers wait for them, and the processor would stand idle.
	p.commits = batch.Group[*store.Publication, commitResult]{Run: p.commitGroup, Weight: publicationWeight, Limit: groupWeight}
	return p
}

// Publish commits checked events to an app, all or none, starts their attempts, and returns their ids.
// For a batch, an error names the item.
func (p *Publisher) Publish(ctx context.Context, appID string, events []models.NewEvent, isBatch bool) ([]models.Accepted, error) {
	blame := func(refusal *models.Error, item int) error {
		if isBatch && item >= 0 {
			return refusal.InItem(item)
		}
		return refusal
	}
	distinct, places, conflict := withoutRepeats(events)
	if conflict != nil {
		return nil, blame(conflict, len(places))
	}
	defer p.pacer.wait(ctx, appID, len(distinct))()
	request := store.NewPublication(appID, distinct)
	request.Traceparent = p.Observers.Tracer.Traceparent(ctx)
	receipt, err := p.commit(ctx, request)
	if err != nil {
		return nil, err
	}
	accepted := make([]models.Accepted, len(events))
	answered := make([]bool, len(distinct))
	for i, place := range places {
		if receipt.Refusal != nil && place == receipt.RefusedItem {
			return nil, blame(receipt.Refusal, i)
		}
		repeat := answered[place] || slices.Contains(receipt.Repeats, place)
		accepted[i] = models.Accepted{ID: receipt.IDs[place].PublicID(events[i].CallerID()), Repeat: repeat}
		answered[place] = true
	}
	if receipt.Refusal != nil {
		return nil, receipt.Refusal
	}
	p.Observers.Published.Tell(len(distinct) - len(receipt.Repeats))
	p.Observers.Tracer.Published(ctx, appID, events, accepted)
	return accepted, nil
}

// withoutRepeats drops the events that repeat an earlier one's id or key. places maps each event to the one
// that stands for it. With a conflict, it ends just before the event that reuses an id or a key.
func withoutRepeats(events []models.NewEvent) (distinct []models.NewEvent, places []int, conflict *models.Error) {
	seen := map[models.RepeatKey]int{}
	for _, event := range events {
		key, hasKey := event.RepeatKey()
		place, repeats := seen[key]
		switch {
		case !repeats:
			place = len(distinct)
			distinct = append(distinct, event)
			if hasKey {
				seen[key] = place
			}
		case distinct[place].Environment != event.Environment:
			return nil, places, models.ErrOtherEnvironment
		case distinct[place].Type != event.Type || !bytes.Equal(distinct[place].Data, event.Data):
			return nil, places, event.ErrOtherContent()
		}
		places = append(places, place)
	}
	return distinct, places, nil
}
