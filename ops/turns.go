package ops

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"doorstep/models"
)

// What one app's keys and portal sessions may have in a process, all together. The sum is less than the
// connections that a process with 1,024 descriptors holds.
const (
	// mostRunning is half of the general pool's default size.
	mostRunning  = 4
	mostInLine   = 200
	mostPolls    = 100
	linePatience = 10 * time.Second
)

var (
	errLineFull = rateLimited("an app may have %d requests running and %d waiting; send fewer at once", mostRunning, mostInLine)
	errLineSlow = rateLimited("an app may have %d requests running, and this one waited %s for its turn; send fewer at once",
		mostRunning, linePatience)
	errTooManyPolls = rateLimited("an app may have %d long polls waiting; hold fewer at once", mostPolls)
)

func rateLimited(format string, args ...any) *models.Error {
	refusal := models.Refuse(http.StatusTooManyRequests, "rate_limited", format, args...)
	refusal.RetryAfter = time.Second
	return refusal
}

// lines has a line for each app whose customer has a request in this process.
type lines struct {
	mu    sync.Mutex
	byApp map[string]*line
}

type line struct {
	running, polls *semaphore.Weighted
	// places are for the requests that are running or waiting to.
	places *semaphore.Weighted
	// requests counts all that refer to the line. The mutex of lines guards it.
	requests int
}

func (l *lines) join(appID string) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byApp[appID] == nil {
		l.byApp[appID] = &line{
			running: semaphore.NewWeighted(mostRunning),
			places:  semaphore.NewWeighted(mostRunning + mostInLine),
			polls:   semaphore.NewWeighted(mostPolls),
		}
	}
	l.byApp[appID].requests++
	return l.byApp[appID]
}

func (l *lines) leave(appID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byApp[appID].requests--
	if l.byApp[appID].requests == 0 {
		delete(l.byApp, appID)
	}
}

// A turn is what one request holds of its app's line. A request that is not capped has a nil turn.
type turn struct {
	line                     *line
	placed, running, polling bool
}

// TakeTurn waits until a customer's request may run, and returns the caller to run it as. Call done when it is over,
// even after an error. Publishing is not capped, nor are the operator's keys, each of which serves every customer.
func (s *Service) TakeTurn(ctx context.Context, c Caller, action Action) (_ Caller, done func(), err error) {
	if c.AppID == "" || action == Publish {
		return c, func() {}, nil
	}
	c.turn = &turn{line: s.lines.join(c.AppID)}
	done = func() {
		c.turn.end()
		s.lines.leave(c.AppID)
	}
	if c.turn.placed = c.turn.line.places.TryAcquire(1); !c.turn.placed {
		return c, done, errLineFull
	}
	return c, done, c.turn.await(ctx)
}

// await returns when the request may run: at first, and after stepAside.
func (t *turn) await(ctx context.Context) error {
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, linePatience)
	defer cancel()
	if t.running = t.line.running.Acquire(ctx, 1) == nil; !t.running {
		return errLineSlow
	}
	return nil
}

// stepAside lets the app's other requests run while this one waits for something other than Postgres.
func (t *turn) stepAside() {
	if t != nil && t.running {
		t.running = false
		t.line.running.Release(1)
	}
}

// beginPoll counts the request among the app's long polls from now on, and no longer in its line.
func (t *turn) beginPoll() error {
	if t == nil || t.polling {
		return nil
	}
	if t.polling = t.line.polls.TryAcquire(1); !t.polling {
		return errTooManyPolls
	}
	t.placed = false
	t.line.places.Release(1)
	return nil
}

func (t *turn) end() {
	t.stepAside()
	if t.placed {
		t.line.places.Release(1)
	}
	if t.polling {
		t.line.polls.Release(1)
	}
}
