package jobs

import (
	"bytes"
	"context"
	"slices"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
)

// A statement takes on about groupWeight bytes of data, with each row counted as rowWeight more.
const (
	groupWeight      = 2 << 20
	rowWeight        = 1 << 10
	maxGroupedEvents = 16
	// commitsAlone is how many large requests, and how many that left their group, are stored at once.
	// The rest of the connections stay free for groups and attempts.
	commitsAlone = 2
	// keyPatience is how long a publish waits for an open transaction that holds its idempotency key.
	keyPatience = 10 * time.Second
	// longestRetryPause is short, so that a publish goes on soon after a migration's brief lock.
	longestRetryPause = 100 * time.Millisecond
)

var errBusy = models.Unavailable("busy", "other publishes are ahead; nothing was stored, so try again")

// errLocked says what a publication has waited for in vain.
func errLocked(p *store.Publication) error {
	held := "a lock on Doorstep's tables"
	if slices.ContainsFunc(p.Events, func(event models.NewEvent) bool { return event.IdempotencyKey != "" }) {
		held = "this idempotency_key, or " + held
	}
	return models.Unavailable("busy", "an open transaction holds "+held+"; nothing was stored, so try again")
}

type commitResult struct {
	receipt store.Receipt
	// alone means that nothing was stored, and the request should run by itself.
	alone bool
}

// Publish commits checked events to an app, all or none, starts their attempts, and returns their ids.
// For a batch, an error names the item.
func (e *Engine) Publish(ctx context.Context, appID string, events []models.NewEvent, isBatch bool) ([]models.Accepted, error) {
	blame := func(refusal *models.Error, item int) error {
		if isBatch && item >= 0 {
			return refusal.InItem(item)
		}
		return refusal
	}
	distinct, places, conflict := withoutRepeats(events)
	if conflict >= 0 {
		return nil, blame(store.ErrIdempotencyConflict, conflict)
	}
	receipt, err := e.commit(ctx, &store.Publication{AppID: appID, Events: distinct})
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
		accepted[i] = models.Accepted{ID: receipt.IDs[place], Repeat: repeat}
		answered[place] = true
	}
	if receipt.Refusal != nil {
		return nil, receipt.Refusal
	}
	tell(e.Observers.Published, len(distinct)-len(receipt.Repeats))
	return accepted, nil
}

type idempotencyKey struct {
	app, key    string
	environment models.Environment
}

// withoutRepeats drops the events that repeat an earlier one's key. places maps each event to the one
// that stands for it, and conflict is an event that reuses a key for other content, or -1.
func withoutRepeats(events []models.NewEvent) (distinct []models.NewEvent, places []int, conflict int) {
	seen := map[idempotencyKey]int{}
	for i, event := range events {
		key := idempotencyKey{key: event.IdempotencyKey, environment: event.Environment}
		place, repeats := seen[key]
		if !repeats {
			place, distinct = len(distinct), append(distinct, event)
			if key.key != "" {
				seen[key] = place
			}
		} else if first := distinct[place]; first.Type != event.Type || !bytes.Equal(first.Data, event.Data) {
			return nil, nil, i
		}
		places = append(places, place)
	}
	return distinct, places, -1
}

func publicationWeight(p *store.Publication) (weight int) {
	for _, event := range p.Events {
		weight += rowWeight + len(event.Data)
	}
	return weight
}

// commit stores a publication with others if it can, and else alone.
func (e *Engine) commit(ctx context.Context, p *store.Publication) (store.Receipt, error) {
	// A large one gains nothing from company, and would hold it up.
	large, line := len(p.Events) > maxGroupedEvents || publicationWeight(p) >= groupWeight/4, e.largeCommits
	if !large {
		e.foyer.pace(p.AppID, false)
		if result, err := e.commits.Do(p); !result.alone {
			return result.receipt, err
		}
		line = e.loneCommits
	}
	for start, pause := time.Now(), time.Millisecond; ; pause = min(4*pause, longestRetryPause) {
		var receipts []store.Receipt
		var err error
		if line.run(ctx, p.AppID, func() {
			if large {
				e.foyer.pace(p.AppID, true) // within its turn, or all that waited would come at once
			}
			p.LockWait = keyPatience
			receipts, err = e.commitNow([]*store.Publication{p})
		}) != nil {
			return store.Receipt{}, errBusy
		}
		switch {
		case err == nil:
			return receipts[0], nil
		case !store.Contended(err):
			return store.Receipt{}, err
		case time.Since(start) > keyPatience || !bell.Sleep(ctx.Done(), pause):
			return store.Receipt{}, errLocked(p)
		}
	}
}

func (e *Engine) commitGroup(publications []*store.Publication) ([]commitResult, error) {
	results := make([]commitResult, len(publications))
	var together []*store.Publication
	keys := map[idempotencyKey]bool{}
	for i, p := range publications {
		for _, event := range p.Events {
			if event.IdempotencyKey != "" {
				key := idempotencyKey{p.AppID, event.IdempotencyKey, event.Environment}
				results[i].alone, keys[key] = results[i].alone || keys[key], true
			}
		}
		if !results[i].alone {
			together = append(together, p)
		}
	}
	receipts, err := e.commitNow(together)
	if err != nil && !store.RolledBack(err) {
		return nil, err
	}
	for i := range results {
		if err != nil {
			results[i].alone = true
		} else if !results[i].alone {
			results[i].receipt, receipts = receipts[0], receipts[1:]
		}
	}
	return results, nil
}

// commitNow stores publications in one statement, which also leases the deliveries that can go inline.
func (e *Engine) commitNow(publications []*store.Publication) ([]store.Receipt, error) {
	var offer store.InlineOffer
	if e.canAttempt() {
		events, weight := 0, 0
		for _, p := range publications {
			events, weight = events+len(p.Events), weight+publicationWeight(p)
		}
		offer = e.offer(weight / events)
	}
	receipts, work, err := e.Store.Publish(publications, offer)
	if err != nil {
		return nil, err
	}
	e.startInline(work.Leases)
	for org := range work.WaitingOrgs {
		e.Wake(org)
	}
	return receipts, nil
}
