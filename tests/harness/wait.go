package harness

import (
	"sync"
	"testing"
	"time"
)

// Patience is how long a wait lasts before it fails the test.
const Patience = 45 * time.Second

// Eventually polls until the condition holds. The condition runs on the caller's goroutine.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	EventuallyWithin(t, Patience, what, condition)
}

// EventuallyWithin is Eventually for something that takes longer than Patience.
func EventuallyWithin(t testing.TB, limit time.Duration, what string, condition func() bool) {
	t.Helper()
	if !poll(limit, condition) {
		t.Fatalf("waited %s for %s", limit, what)
	}
}

func poll(limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !condition(); pause = min(2*pause, 150*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Concurrently calls work(0) to work(n-1), all at once, and returns their results in that order.
// If one of them stops the test, so does Concurrently, once the others have returned.
func Concurrently[T any](t testing.TB, n int, work func(i int) T) []T {
	t.Helper()
	results := make([]T, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { results[i] = work(i) })
	}
	group.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return results
}
