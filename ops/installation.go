package ops

import (
	"context"

	"doorstep/models"
)

// Installation returns whether all deliveries are paused.
func (s *Service) Installation(ctx context.Context, c Caller) (models.Installation, error) {
	if err := c.May(ReadOrgs, ""); err != nil {
		return models.Installation{}, err
	}
	return s.store.InstallationState(ctx)
}

// UpdateInstallation pauses every delivery in all processes, or resumes them. Attempts that are running finish.
func (s *Service) UpdateInstallation(ctx context.Context, c Caller, change models.InstallationChange) (models.Installation, error) {
	if err := c.May(Administer, ""); err != nil {
		return models.Installation{}, err
	}
	if change.Paused == nil {
		return models.Installation{}, models.Invalid("paused", "is required")
	}
	state, err := s.store.SetPaused(ctx, c.author(), *change.Paused)
	if err == nil && !state.Paused {
		s.engine.WakeAll()
	}
	return state, err
}

// isPaused reports whether an organisation's deliveries wait, for its own pause or the installation's.
func (s *Service) isPaused(ctx context.Context, org *models.Org) (bool, error) {
	state, err := s.store.InstallationState(ctx)
	return org.Paused || state.Paused, err
}
