package store

import (
	"context"
	"sync"
	"time"
)

var installations sync.Map // by *Store

// Installation returns an id that tells this database from others, or "" if it has not been read yet.
func (s *Store) Installation() string {
	stored, _ := installations.Load(s)
	if id, ok := stored.(string); ok {
		return id
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var id string
	err := s.hot.QueryRow(ctx, `SELECT oid || '-' || 'doorstep.events'::regclass::oid
		FROM pg_database WHERE datname = current_database()`).Scan(&id)
	if err == nil {
		installations.Store(s, id)
	}
	return id
}
