package ops

import (
	"cmp"
	"context"

	"doorstep/models"
)

// CreateKey creates a key. Only this result holds its token.
func (s *Service) CreateKey(ctx context.Context, c Caller, n models.NewKey) (*models.Key, error) {
	if err := c.May(Administer, ""); err != nil {
		return nil, err
	}
	key, err := n.Key()
	if err != nil {
		return nil, err
	}
	if n.AppID == models.SystemApp {
		return nil, models.Invalid("app_id", "cannot be %s, which is for admins only", models.SystemApp)
	}
	if n.AppID != "" {
		app, err := s.store.App(ctx, n.AppID)
		if models.IsNotFound(err) {
			return nil, models.Invalid("app_id", "names no app: %s", err)
		} else if err != nil {
			return nil, err
		}
		key.AppPK, key.AppID = &app.PK, &app.ID
	}
	return key, s.store.CreateKey(ctx, c.author(), key)
}

// Keys lists the keys.
func (s *Service) Keys(ctx context.Context, c Caller, page models.PageRequest) (models.Page[*models.Key], error) {
	if err := c.May(Administer, ""); err != nil {
		return models.Page[*models.Key]{}, err
	}
	return s.store.Keys(ctx, page)
}

// FindKeys searches the keys, newest first: those of an organisation's apps or, with nil, all.
func (s *Service) FindKeys(ctx context.Context, c Caller, org *models.Org, text string, page models.PageRequest) (models.Page[*models.Key], error) {
	if err := cmp.Or(c.May(Administer, ""), models.CheckLine("search", text, 255)); err != nil {
		return models.Page[*models.Key]{}, err
	}
	return s.store.FindKeys(ctx, org, text, page)
}

// DeleteKey revokes a key. Other processes may let it publish for a second more.
func (s *Service) DeleteKey(ctx context.Context, c Caller, id string) error {
	if err := c.May(Administer, ""); err != nil {
		return err
	}
	key, err := s.store.Key(ctx, id)
	if err != nil {
		return err
	}
	defer s.publishers.Purge()
	return s.store.DeleteKey(ctx, c.author(), key)
}
