package ops

import (
	"context"
	"slices"

	"doorstep/models"
)

const maxFeedKeys = 20

// FeedKeys lists an app's feed keys. Its customer may see and make these, since they read only what the customer can.
func (s *Service) FeedKeys(ctx context.Context, c Caller, appID string) ([]*models.Key, error) {
	_, keys, err := s.feedKeys(ctx, c, appID)
	return keys, err
}

func (s *Service) feedKeys(ctx context.Context, c Caller, appID string) (*models.App, []*models.Key, error) {
	scope, err := s.scope(ctx, c, ChangeApp, appID, "")
	if err != nil {
		return nil, nil, err
	}
	if scope.App.IsSystem() {
		return nil, nil, models.ErrSystemApp
	}
	keys, err := s.store.FeedKeys(ctx, scope.App)
	return scope.App, keys, err
}

// CreateFeedKey creates a key for an app's Events API. Only this result holds its token.
func (s *Service) CreateFeedKey(ctx context.Context, c Caller, appID, name string, environment models.Environment) (*models.Key, error) {
	app, keys, err := s.feedKeys(ctx, c, appID)
	if err != nil {
		return nil, err
	}
	if len(slices.DeleteFunc(keys, (*models.Key).Expired)) >= maxFeedKeys {
		return nil, models.Conflict("key_limit", "the app has reached its limit of %d feed keys; revoke one first", maxFeedKeys)
	}
	if environment, err = c.narrow(environment); err != nil {
		return nil, err
	}
	key, err := models.NewKey{Name: name, Role: models.RoleFeed, AppID: app.ID, Environment: environment}.Key()
	if err != nil {
		return nil, err
	}
	key.AppPK, key.AppID = &app.PK, &app.ID
	if c.Role == models.RoleCustomer {
		key.MadeBy = models.MadeByCustomer
	}
	return key, s.store.CreateKey(ctx, c.author(), key)
}

// DeleteFeedKey revokes one of an app's feed keys.
func (s *Service) DeleteFeedKey(ctx context.Context, c Caller, appID, id string) error {
	keys, err := s.FeedKeys(ctx, c, appID)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(keys, func(key *models.Key) bool { return key.ID == id })
	if i < 0 {
		return models.NotFound("key", id)
	}
	if !c.MayRevoke(keys[i]) {
		return models.Forbidden("only the operator can revoke this key")
	}
	return s.store.DeleteKey(ctx, c.author(), keys[i])
}

// MayRevoke reports whether the caller may revoke a key that it can see.
func (c Caller) MayRevoke(key *models.Key) bool {
	return c.Role == models.RoleAdmin || key.MadeBy == models.MadeByCustomer
}
