package ops

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"slices"

	"doorstep/models"
	"doorstep/models/store"
)

// An Action is a kind of operation that some roles may carry out. Its text completes "this key may not".
type Action string

// The actions.
const (
	Administer      Action = "change the catalogue, keys, or an organisation's limits, retry or paused, or read keys or the audit log"
	Provision       Action = "change organisations or apps, import, or make portal links"
	Oversee         Action = "read across apps"
	ReadOrgs        Action = "read organisations or apps"
	ReadCatalogue   Action = "read the catalogue"
	ReadMetrics     Action = "read metrics"
	Publish         Action = "publish"
	ReadFeed        Action = "read the Events API"
	ReadEndpoints   Action = "read an app or its endpoints"
	ChangeEndpoints Action = "change endpoints"
	ReadApp         Action = "read events or deliveries"
	ReadHistory     Action = "read an app's history"
	ChangeApp       Action = "erase events or manage feed keys"
	Resend          Action = "send again, test or recover"
)

// Besides admin, which may do everything.
var rolesThatMay = map[Action][]models.Role{
	Provision:       {models.RoleProvisioner},
	Oversee:         {models.RoleSupport},
	ReadOrgs:        {models.RoleProvisioner, models.RoleSupport},
	ReadCatalogue:   {models.RoleProvisioner, models.RoleSupport, models.RoleCustomer},
	ReadMetrics:     {models.RoleSupport, models.RoleMetrics},
	Publish:         {models.RoleProvisioner, models.RolePublisher},
	ReadFeed:        {models.RoleSupport, models.RoleCustomer, models.RoleFeed},
	ReadEndpoints:   {models.RoleProvisioner, models.RoleSupport, models.RoleCustomer},
	ChangeEndpoints: {models.RoleProvisioner, models.RoleCustomer},
	ReadApp:         {models.RoleSupport, models.RoleCustomer},
	ReadHistory:     {models.RoleCustomer},
	ChangeApp:       {models.RoleCustomer},
	Resend:          {models.RoleSupport, models.RoleCustomer},
}

// readOnlyActions are those of a customer that a read-only portal link keeps.
var readOnlyActions = []Action{ReadCatalogue, ReadFeed, ReadEndpoints, ReadApp, ReadHistory}

// Roles returns the roles that may carry out the action.
func (a Action) Roles() []models.Role {
	return append([]models.Role{models.RoleAdmin}, rolesThatMay[a]...)
}

// A Caller is who asks for an operation.
type Caller struct {
	Role models.Role
	// Actor and IP are what the audit log says of the caller.
	Actor models.Actor
	IP    string
	// AppID and Environment confine the caller, if they are set.
	AppID       string
	Environment models.Environment
	// Session is nil for a caller who sent a key.
	Session *models.Pass
	// appPK tells the key's app from a later one with the same id.
	appPK int64
	// keyPK is 0 for the operator's own key and for a session.
	keyPK int64
	// token is the key itself, good only during its request. It is empty for a session.
	token string
	turn  *turn
}

// May returns why the caller may not carry out an action, or nil. appID is the app concerned, if there is one.
func (c Caller) May(action Action, appID string) error {
	if c.AppID != "" && appID != "" && appID != c.AppID {
		return models.NotFound("app", appID)
	}
	if c.Role != models.RoleAdmin && !slices.Contains(rolesThatMay[action], c.Role) {
		return models.Forbidden("a key of the role %s may not %s", c.Role, action)
	}
	if c.IsReadOnly() && !slices.Contains(readOnlyActions, action) {
		return models.Forbidden("a read-only link may not %s", action)
	}
	if appID == models.SystemApp && !c.seesSystem() {
		return models.NotFound("app", appID)
	}
	return nil
}

// IsReadOnly reports whether the caller came by a read-only portal link.
func (c Caller) IsReadOnly() bool { return c.Session != nil && c.Session.ReadOnly }

func (c Caller) seesSystem() bool { return c.Role == models.RoleAdmin }

// mayInOrg is May for an organisation. The system app's only holds its ceilings, and is unknown to every caller.
func (c Caller) mayInOrg(action Action, orgID string) error {
	if err := c.May(action, ""); err != nil || orgID != models.SystemApp {
		return err
	}
	return models.NotFound("organisation", orgID)
}

// author is who the store records for the caller's changes.
func (c Caller) author() models.Author {
	return models.Author{Actor: c.Actor, IP: c.IP, IsCustomer: c.Role == models.RoleCustomer}
}

// narrow returns the environment that was asked for, or the caller's own, or "" for no preference.
func (c Caller) narrow(asked models.Environment) (models.Environment, error) {
	if err := asked.Check(); err != nil {
		return "", err
	}
	if c.Environment != "" && asked != "" && asked != c.Environment {
		return "", models.Forbidden("this key is confined to the %s environment", c.Environment)
	}
	return cmp.Or(asked, c.Environment), nil
}

// scope checks access to an app and returns the part of it to work on.
func (s *Service) scope(ctx context.Context, c Caller, action Action, appID string, asked models.Environment) (scope store.Scope, err error) {
	if err := c.May(action, appID); err != nil {
		return scope, err
	}
	if appID == models.SystemApp && action == Provision {
		return scope, models.ErrSystemApp
	}
	if scope.Environment, err = c.narrow(asked); err != nil {
		return scope, err
	}
	scope.App, err = s.store.App(ctx, appID)
	if err == nil && c.appPK != 0 && c.appPK != scope.App.PK {
		err = models.NotFound("app", appID)
	}
	return scope, err
}

// ErrUnauthenticated refuses a request that has no valid key.
var ErrUnauthenticated = models.Refuse(http.StatusUnauthorized, "unauthorized", "send a valid key in the header Authorization: Bearer <key>")

// Authenticate returns the caller that a key stands for. To publish, a key for any app that was valid
// within the last second is taken as valid, which saves a query on every event.
func (s *Service) Authenticate(ctx context.Context, token string, action Action) (Caller, error) {
	if token == "" {
		return Caller{}, ErrUnauthenticated
	}
	hash := models.HashToken(token)
	if subtle.ConstantTimeCompare(hash, s.adminHash) == 1 {
		return Caller{Role: models.RoleAdmin, Actor: models.AdminKeyActor, token: token}, nil
	}
	if action == Publish {
		if key, ok := s.publishers.Get(string(hash)); ok && !key.Expired() {
			return callerOf(key), nil
		}
	}
	key, err := s.store.KeyByHash(ctx, hash)
	if err != nil || key == nil {
		return Caller{}, cmp.Or[error](err, ErrUnauthenticated)
	}
	s.noteUse(key.PK)
	if action == Publish && key.AppID == nil {
		s.publishers.Add(string(hash), key)
	}
	caller := callerOf(key)
	caller.token = token
	return caller, nil
}

func callerOf(key *models.Key) Caller {
	caller := Caller{Role: key.Role, Actor: key.Actor(), keyPK: key.PK}
	if key.AppID != nil {
		caller.AppID, caller.appPK = *key.AppID, *key.AppPK
	}
	if key.Environment != nil {
		caller.Environment = *key.Environment
	}
	return caller
}
