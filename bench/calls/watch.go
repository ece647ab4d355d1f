package main

import (
	"fmt"
	"slices"
	"time"
)

// A watch keeps the times of named calls. After an error it makes no more, so a call may use the results of those before it.
type watch struct {
	names []string // in the order first seen
	times map[string][]float64
	err   error
}

func (w *watch) time(name string, call func() error) {
	if w.err != nil {
		return
	}
	start := time.Now()
	if err := call(); err != nil {
		w.err = fmt.Errorf("%s: %w", name, err)
	}
	w.note(name, time.Since(start).Seconds()*1000)
}

func (w *watch) note(name string, milliseconds float64) {
	if w.times == nil {
		w.times = map[string][]float64{}
	}
	if w.times[name] == nil {
		w.names = append(w.names, name)
	}
	w.times[name] = append(w.times[name], milliseconds)
}

func (w *watch) median(name string) float64 {
	slices.Sort(w.times[name])
	return w.times[name][len(w.times[name])/2]
}
