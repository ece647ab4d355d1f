package publish

import (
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
func errLocked(request *store.Publication) error {
	held := "a lock on Doorstep's tables"
	if slices.ContainsFunc(request.Events, func(event models.NewEvent) bool { return event.IdempotencyKey != "" }) {
		held = "this idempotency_key, or " + held
	}
	if slices.ContainsFunc(request.Events, func(event models.NewEvent) bool { return event.ID != nil }) {
		held = "this id, or " + held
	}
	return models.Unavailable("busy", "an open transaction holds "+held+"; nothing was stored, so try again")
}

type commitResult struct {
	receipt store.Receipt
	// alone means that nothing was stored, and the request should run by itself.
	alone bool
}

func publicationWeight(request *store.Publication) (weight int) {
	for _, event := range request.Events {
		weight += rowWeight + len(event.Data)
	}
	return weight
}

// commit stores a publication with others if it can, and else alone.
func (p *Publisher) commit(ctx context.Context, request *store.Publication) (store.Receipt, error) {
	// A large one gains nothing from company, and would hold it up.
	turns := p.largeCommits
	if len(request.Events) <= maxGroupedEvents && publicationWeight(request) < groupWeight/4 {
		if result, err := p.commits.Do(request); !result.alone {
			return result.receipt, err
		}
		turns = p.loneCommits
	}
	request.LockWait = keyPatience
	for start, pause := time.Now(), time.Millisecond; ; pause = min(4*pause, longestRetryPause) {
		var receipts []store.Receipt
		var err error
		if turns.Run(ctx, request.AppID, func() {
			receipts, err = p.commitNow([]*store.Publication{request})
		}) != nil {
			return store.Receipt{}, errBusy
		}
		switch {
		case err == nil:
			return receipts[0], nil
		case !store.Contended(err):
			return store.Receipt{}, err
		case time.Since(start) > keyPatience || !bell.Sleep(ctx.Done(), pause):
			return store.Receipt{}, errLocked(request)
		}
	}
}

func (p *Publisher) commitGroup(publications []*store.Publication) ([]commitResult, error) {
	results := make([]commitResult, len(publications))
	var together []*store.Publication
	type keyInApp struct {
		app string
		key models.RepeatKey
	}
	keys := map[keyInApp]bool{}
	for i, request := range publications {
		for _, event := range request.Events {
			if repeatKey, hasKey := event.RepeatKey(); hasKey {
				key := keyInApp{request.AppID, repeatKey}
				results[i].alone, keys[key] = results[i].alone || keys[key], true
			}
		}
		if !results[i].alone {
			together = append(together, request)
		}
	}
	receipts, err := p.commitNow(together)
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
func (p *Publisher) commitNow(publications []*store.Publication) ([]store.Receipt, error) {
	receipts, work, err := p.Store.Publish(publications, p.mostInline())
	if err != nil {
		return nil, err
	}
	p.pacer.committed(publications, work.Leases)
	p.startInline(work.Leases)
	for _, route := range work.Queued {
		p.Wake(store.Wake{Org: route.OrgPK, Endpoint: route.EndpointPK})
	}
	return receipts, nil
}
