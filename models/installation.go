package models

import "time"

// Installation is the state of all processes together.
type Installation struct {
	Paused      bool       `json:"paused" doc:"While true, no attempt is made for anyone. Publishing goes on, and deliveries wait."`
	PausedSince *time.Time `json:"paused_since" doc:"null unless it is paused."`
}

// An InstallationChange pauses every delivery, or resumes them.
type InstallationChange struct {
	Paused *bool `json:"paused" nullable:"false"`
}
