package ops

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"time"

	"doorstep/models"
)

const (
	sessionLife   = 12 * time.Hour
	adminLinkLife = 24 * time.Hour
)

// SignIn begins a session for the holder of an admin or support key.
func (s *Service) SignIn(ctx context.Context, token, ip string) (*models.Pass, error) {
	session := &models.Pass{Actor: models.AdminKeyActor, ExpiresAt: time.Now().Add(sessionLife)}
	if hash := models.HashToken(token); subtle.ConstantTimeCompare(hash, s.adminHash) != 1 {
		key, err := s.store.KeyByHash(ctx, hash)
		switch {
		case err != nil || key == nil:
			return nil, cmp.Or[error](err, ErrUnauthenticated)
		case callerOf(key).May(Oversee, "") != nil:
			return nil, models.Forbidden("this is a %s key; signing in takes an admin or support key", key.Role)
		case key.Environment != nil:
			return nil, models.Forbidden("this key is confined to the %s environment, and the dashboard shows both; use a key that is not confined", *key.Environment)
		}
		session.KeyPK = &key.PK
		session.Actor = key.Actor()
		s.noteUse(key.PK)
	}
	return session, s.issue(ctx, holderOf(session, ip), models.SignedIn, session)
}

func holderOf(session *models.Pass, ip string) models.Author {
	return models.Author{Actor: session.Actor, IP: ip, IsCustomer: session.AppPK != nil}
}

// issue gives a pass its token and stores it. With no key and no app it is tied to the operator's own key.
func (s *Service) issue(ctx context.Context, by models.Author, action models.AuditAction, pass *models.Pass) error {
	pass.Token = models.NewToken("dsp_")
	pass.Hash = models.HashToken(pass.Token)
	if pass.KeyPK == nil && pass.AppPK == nil {
		pass.AdminProof = s.adminProof(pass, pass.Token)
	}
	return s.store.CreatePass(ctx, by, action, pass)
}

func (s *Service) adminProof(pass *models.Pass, token string) []byte {
	return models.HashToken(string(s.adminHash) + s.vouchedBy(pass) + token)
}

func (s *Service) pass(ctx context.Context, token string, isLink bool) (*models.Pass, error) {
	if token == "" {
		return nil, ErrUnauthenticated
	}
	pass, err := s.store.Pass(ctx, models.HashToken(token))
	if err != nil || pass == nil || pass.IsLink != isLink ||
		(pass.AdminProof != nil && subtle.ConstantTimeCompare(pass.AdminProof, s.adminProof(pass, token)) != 1) {
		return nil, cmp.Or[error](err, ErrUnauthenticated)
	}
	return pass, nil
}

// FollowLink begins a session that ends when the link does.
func (s *Service) FollowLink(ctx context.Context, token, ip string) (*models.Pass, error) {
	link, err := s.pass(ctx, token, true)
	if err != nil {
		return nil, err
	}
	session := &models.Pass{AppPK: link.AppPK, AppID: link.AppID, Actor: link.Actor, ExpiresAt: link.ExpiresAt}
	return session, s.issue(ctx, holderOf(session, ip), models.SignedIn, session)
}

// Session returns the caller that a session stands for.
func (s *Service) Session(ctx context.Context, token, ip string) (Caller, error) {
	session, err := s.pass(ctx, token, false)
	if err != nil {
		return Caller{}, err
	}
	if session.Role = s.presentRole(session); session.Role == "" {
		return Caller{}, ErrUnauthenticated
	}
	if session.KeyPK != nil {
		s.noteUse(*session.KeyPK)
	}
	return Caller{Role: session.Role, AppID: session.AppID, Actor: session.Actor, IP: ip}, nil
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, token, ip string) error {
	session, err := s.pass(ctx, token, false)
	if errors.Is(err, ErrUnauthenticated) {
		return nil
	} else if err != nil {
		return err
	}
	return s.store.EndSession(ctx, holderOf(session, ip), session)
}

// AdminLink returns the path of a link that signs in to the dashboard with the operator's own key. No route offers it.
func (s *Service) AdminLink(ctx context.Context, by models.Actor) (string, error) {
	link := &models.Pass{IsLink: true, Actor: models.AdminKeyActor, ExpiresAt: time.Now().Add(adminLinkLife)}
	err := s.issue(ctx, models.Author{Actor: by}, models.DashboardLinkCreated, link)
	return "/dashboard/enter?token=" + link.Token, err
}

// CreatePortalLink returns a link that signs in to the portal as an app's customer.
func (s *Service) CreatePortalLink(ctx context.Context, c Caller, appID string, n models.NewPortalLink) (*models.PortalLink, error) {
	scope, err := s.scope(ctx, c, Provision, appID, "")
	life, lifeErr := n.Life()
	if err := cmp.Or(err, lifeErr); err != nil {
		return nil, err
	}
	link := &models.Pass{IsLink: true, AppPK: &scope.App.PK, ExpiresAt: time.Now().Add(life).UTC().Truncate(time.Millisecond)}
	link.Actor = models.PortalActor
	err = s.issue(ctx, c.author(), models.PortalLinkCreated, link)
	return &models.PortalLink{URL: s.publicURL + "/portal/enter?token=" + link.Token, ExpiresAt: link.ExpiresAt}, err
}

// PortalLinks counts an app's links that still work.
func (s *Service) PortalLinks(ctx context.Context, c Caller, appID string) (int64, error) {
	scope, err := s.scope(ctx, c, Provision, appID, "")
	if err != nil {
		return 0, err
	}
	return s.store.PortalLinks(ctx, scope.App)
}

// RevokePortalLinks ends an app's links, and signs out whoever used them. If asked, it also revokes the keys
// that were made through links, and returns how many those were.
func (s *Service) RevokePortalLinks(ctx context.Context, c Caller, appID string, withKeys bool) (keys int64, err error) {
	scope, err := s.scope(ctx, c, Provision, appID, "")
	if err != nil {
		return 0, err
	}
	return s.store.RevokePortalLinks(ctx, c.author(), scope.App, withKeys)
}
