package ops

import (
	"context"
	"time"
)

const (
	// keyUseInterval is how long after storing a key's last use a process stores it again, at the soonest.
	keyUseInterval = 30 * time.Second
	keyUseTimeout  = 5 * time.Second
	keysPerUse     = 1000
)

// noteUse has a key's last use stored in the background, unless it has been lately.
func (s *Service) noteUse(keyPK int64) {
	if _, lately := s.usedKeys.Peek(keyPK); !lately {
		s.usedKeys.Add(keyPK, struct{}{})
		s.keyUses.Start(keyPK)
	}
}

func (s *Service) storeKeyUses(keyPKs []int64) ([]struct{}, error) {
	ctx, cancel := context.WithTimeout(context.Background(), keyUseTimeout)
	defer cancel()
	if err := s.store.NoteKeyUses(ctx, keyPKs); err != nil {
		s.engine.Observers.Complain("note when keys were used", err) // a use after the interval tries again
	}
	return make([]struct{}, len(keyPKs)), nil
}
