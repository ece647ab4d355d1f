package ops

import (
	"cmp"
	"context"
	"slices"

	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

// Reschedule makes the deliveries behind some of an organisation's tasks due now, lets move do what it
// will with the tasks, and then has a worker make again any task that is missing.
func (s *Service) Reschedule(ctx context.Context, c Caller, orgID string, action models.AuditAction, due []queue.Task,
	move func() error,
) error {
	if err := c.May(Administer, ""); err != nil {
		return err
	}
	org, err := s.store.Org(ctx, orgID)
	if err != nil {
		return err
	}
	defer s.engine.Wake(org.PK)
	if len(due) == 0 {
		return s.store.ChangeElsewhere(ctx, c.author(), queueChange(action, orgID), move)
	}
	events, endpoints := make([]models.EventID, len(due)), make([]string, len(due))
	for i, task := range due {
		events[i], endpoints[i] = task.EventID, task.EndpointID
	}
	if err := s.store.MakeDue(ctx, c.author(), queueChange(action, orgID), org, events, endpoints); err != nil {
		return err
	}
	return move()
}

// RunRetries makes all of an organisation's waiting retries due now, with or without a task, and counts them.
// move then does what it will with the tasks, as in Reschedule.
func (s *Service) RunRetries(ctx context.Context, c Caller, orgID string, move func() error) (int64, error) {
	if err := c.May(Administer, ""); err != nil {
		return 0, err
	}
	org, err := s.store.Org(ctx, orgID)
	if err != nil {
		return 0, err
	}
	defer s.engine.Wake(org.PK)
	count, err := s.store.MakeRetriesDue(ctx, c.author(), queueChange(models.QueueTasksRun, orgID), org)
	if err != nil {
		return 0, err
	}
	return count, move()
}

// RemoveQueue removes an organisation's queue, if it is not needed.
func (s *Service) RemoveQueue(ctx context.Context, c Caller, orgID string) error {
	if err := c.May(Administer, ""); err != nil {
		return err
	}
	if !models.IsID(orgID) && orgID != models.SystemApp {
		return models.NotFound("organisation", orgID)
	}
	owners, err := s.store.QueueOwners(ctx, []string{orgID})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(owners, func(owner store.QueueOwner) bool { return owner.ID == orgID }) {
		return models.Conflict("queue_in_use", "this organisation is paused or has pending deliveries; its queue goes by itself once it is idle")
	}
	return s.store.ChangeElsewhere(ctx, c.author(), queueChange(models.QueueDeleted, orgID),
		func() error { return s.engine.Redis.Queue(orgID).Remove(ctx) })
}

// MoveChores lets move do what it will with the tasks of one of Doorstep's own queues.
func (s *Service) MoveChores(ctx context.Context, c Caller, name string, action models.AuditAction, move func() error) error {
	if err := cmp.Or(c.May(Administer, ""), models.CheckLine("queue", name, 255)); err != nil {
		return err
	}
	return s.store.ChangeElsewhere(ctx, c.author(), models.Change{Action: action, Target: name}, move)
}

func queueChange(action models.AuditAction, orgID string) models.Change {
	return models.Change{Action: action, OrgID: orgID, Target: orgID}
}
