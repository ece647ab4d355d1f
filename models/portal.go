package models

import (
	"cmp"
	"net/url"
	"time"
)

const (
	defaultLinkSeconds = 60 * 60
	maxLinkSeconds     = 30 * 24 * 60 * 60
	maxReturnURLLength = 2048
)

// A Theme is a colour scheme of the pages. The empty one follows the visitor's system.
type Theme string

// The themes.
const (
	LightTheme Theme = "light"
	DarkTheme  Theme = "dark"
)

// PortalOptions are what a portal link hands on to its sessions, beside its app and its actor.
type PortalOptions struct {
	ReadOnly  bool   `json:"read_only,omitempty" doc:"Whoever follows the link can look, and change nothing."`
	ReturnURL string `json:"return_url,omitempty" maxLength:"2048" doc:"An HTTP or HTTPS URL that the portal links back to, unless it is framed." example:"https://app.example.com/settings"`
	Theme     Theme  `json:"theme,omitempty" enum:"light,dark" doc:"The visitor's system chooses by default."`
}

func (o PortalOptions) check() error {
	if o.Theme != "" && o.Theme != LightTheme && o.Theme != DarkTheme {
		return Invalid("theme", "must be %s or %s", LightTheme, DarkTheme)
	}
	if o.ReturnURL == "" {
		return nil
	}
	if u, err := url.Parse(o.ReturnURL); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return Invalid("return_url", "must be an HTTP or HTTPS URL, such as https://app.example.com/settings")
	}
	return CheckLine("return_url", o.ReturnURL, maxReturnURLLength)
}

// A LinkActor is the person whom a portal link is for.
type LinkActor struct {
	ID   string `json:"id" minLength:"1" maxLength:"255" doc:"Your own id for them, by which the audit log can be filtered." example:"user_81"`
	Name string `json:"name,omitempty" maxLength:"255" doc:"Shown in the audit log, the portal's too." example:"ops@acme.example"`
}

func (a *LinkActor) actor() (Actor, error) {
	if a == nil {
		return PortalActor, nil
	}
	if a.ID == "" {
		return Actor{}, Invalid("actor.id", "is required")
	}
	err := cmp.Or(CheckLine("actor.id", a.ID, maxKeyLength), CheckLine("actor.name", a.Name, maxKeyLength))
	return Actor{Kind: ActorPortal, ID: a.ID, Name: a.Name}, err
}

// NewPortalLink describes a portal link to create.
type NewPortalLink struct {
	ExpiresInSeconds *int       `json:"expires_in_seconds,omitempty" minimum:"1" maximum:"2592000" doc:"How long the link, and whoever it signs in, lasts; 3600 by default." example:"3600"`
	Actor            *LinkActor `json:"actor,omitempty" doc:"Whom the audit log names for what is done through the link."`
	PortalOptions
}

// Link checks the description and returns the link, which has no token yet.
func (n NewPortalLink) Link(app *App) (*Pass, error) {
	seconds := valueOr(n.ExpiresInSeconds, defaultLinkSeconds)
	actor, actorErr := n.Actor.actor()
	if err := cmp.Or(checkRange("expires_in_seconds", seconds, 1, maxLinkSeconds), actorErr, n.check()); err != nil {
		return nil, err
	}
	expiresAt := time.Now().Add(time.Duration(seconds) * time.Second).UTC().Truncate(time.Millisecond)
	return &Pass{IsLink: true, AppPK: &app.PK, ExpiresAt: expiresAt, Actor: actor, PortalOptions: n.PortalOptions}, nil
}

// A PortalLink signs in to the portal as an app's customer.
type PortalLink struct {
	URL       string    `json:"url" doc:"Whoever has it can use it, any number of times, until it expires." example:"https://webhooks.example.com/portal/enter?token=dsp_4hq7"`
	ExpiresAt time.Time `json:"expires_at"`
}
