// Package bell wakes a loop that would otherwise wait for its timer.
package bell

import "time"

// A Bell remembers that it was rung, once, until somebody waits.
type Bell chan struct{}

// New returns a bell.
func New() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Wait returns true when the bell rings or the time is up, and false if done is closed. A nil Bell only sleeps.
func (b Bell) Wait(done <-chan struct{}, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-b:
	case <-timer.C:
	case <-done:
	}
	select {
	case <-done:
		return false
	default:
		return true
	}
}

// Sleep returns true after the time, or false once done is closed.
func Sleep(done <-chan struct{}, d time.Duration) bool { return Bell(nil).Wait(done, d) }
