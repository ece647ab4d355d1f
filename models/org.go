package models

import (
	"cmp"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/oapi-codegen/nullable"
	"github.com/uptrace/bun"
)

const (
	maxNameLength  = 255
	maxAdminEmails = 20
)

// An Org is one customer of the operator's product.
type Org struct {
	bun.BaseModel `bun:"doorstep.orgs,alias:o" json:"-"`
	Overrides     `json:"-"`
	Policy        `bun:"-"`

	PK          int64             `bun:",pk,autoincrement" json:"-"`
	ID          string            `json:"id" example:"acme"`
	Name        string            `json:"name" example:"Acme Ltd"`
	AdminEmails []string          `bun:",array" json:"admin_emails" nullable:"false"`
	Paused      bool              `json:"paused" doc:"While true, no attempt is made; deliveries wait."`
	Metadata    map[string]string `bun:"type:jsonb,nullzero" json:"metadata" doc:"Your own strings, by name."`
	Usage       *Usage            `bun:"-" json:"usage,omitempty" doc:"Given when one organisation is read."`
	CreatedAt   time.Time         `bun:",nullzero,default:now()" json:"created_at"`
	Format      *string           `json:"format" doc:"That of its endpoints that name none; null follows DOORSTEP_FORMAT."`
}

// Usage is how much of its ceilings an organisation is using.
type Usage struct {
	Endpoints         int  `json:"endpoints"`
	InFlight          *int `json:"in_flight" doc:"null while Redis is unreachable."`
	StartedThisMinute *int `json:"started_this_minute" doc:"Attempts started in the last 60 seconds; null while Redis is unreachable."`
	Waiting           int  `json:"waiting" doc:"Deliveries that are due and not in flight."`
	OldestDueSeconds  int  `json:"oldest_due_seconds" doc:"How long the oldest of those has been due; 0 if there is none."`
}

// An OrgChange sets some fields of an organisation.
type OrgChange struct {
	Name        *string                   `json:"name,omitempty" maxLength:"255" example:"Acme Ltd"`
	AdminEmails *[]string                 `json:"admin_emails,omitempty" maxItems:"20" doc:"Who is mailed when an endpoint is failing."`
	Metadata    *map[string]string        `json:"metadata,omitempty" doc:"Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."`
	Retry       *Retry                    `json:"retry,omitempty" doc:"Replaces the schedule; {} follows the operator's default."`
	Limits      *LimitsChange             `json:"limits,omitempty"`
	Paused      *bool                     `json:"paused,omitempty" doc:"Stops all attempts until it is false again."`
	Format      nullable.Nullable[string] `json:"format,omitzero" nullable:"true" doc:"The name of a format; null follows DOORSTEP_FORMAT."`
}

// NewOrg describes an organisation to create.
type NewOrg struct {
	ID string `json:"id,omitempty" pattern:"^[A-Za-z0-9_-]{1,64}$" doc:"Generated if left out. Its first app gets the same id." example:"acme"`
	OrgChange
}

// Org checks the description and returns the organisation.
func (n NewOrg) Org() (*Org, error) {
	id, err := chosenID(n.ID, "org_")
	if err != nil {
		return nil, err
	}
	org := &Org{ID: id, Name: id, AdminEmails: []string{}}
	return org, org.Apply(n.OrgChange)
}

// Apply checks a change and makes it.
func (o *Org) Apply(change OrgChange) error {
	if err := setText(&o.Name, "name", change.Name, maxNameLength); err != nil {
		return err
	}
	o.Name, o.Paused = cmp.Or(o.Name, o.ID), valueOr(change.Paused, o.Paused)
	if change.AdminEmails != nil {
		if err := o.setAdminEmails(*change.AdminEmails); err != nil {
			return err
		}
	}
	if err := setFormat(&o.Format, change.Format); err != nil {
		return err
	}
	if err := setMetadata(&o.Metadata, change.Metadata); err != nil {
		return err
	}
	if change.Retry != nil {
		if err := o.setRetry(*change.Retry); err != nil {
			return err
		}
	}
	return o.setLimits(valueOr(change.Limits, LimitsChange{}))
}

func (o *Org) setAdminEmails(emails []string) error {
	if len(emails) > maxAdminEmails {
		return Invalid("admin_emails", "lists more than the limit of %d addresses", maxAdminEmails)
	}
	o.AdminEmails = []string{}
	for _, text := range emails {
		text = strings.TrimSpace(text)
		address, err := mail.ParseAddress(text)
		if err != nil || CheckLine("admin_emails", text, 320) != nil {
			return Invalid("admin_emails", "holds %.80q, which is not an e-mail address", text)
		}
		// String puts back the quotes that an unusual local part needs.
		bare := strings.Trim((&mail.Address{Address: address.Address}).String(), "<>")
		if !slices.Contains(o.AdminEmails, bare) {
			o.AdminEmails = append(o.AdminEmails, bare)
		}
	}
	return nil
}

// CheckRoom refuses one more endpoint to an organisation that has as many as it may.
func (o *Org) CheckRoom(endpoints int) error {
	if endpoints >= o.Limits.MaxEndpoints {
		return Conflict("endpoint_limit", "the organisation has reached its limit of %d endpoints (max_endpoints)", o.Limits.MaxEndpoints)
	}
	return nil
}

// FirstApp returns the app that comes with an organisation.
func (o *Org) FirstApp() *App { return &App{ID: o.ID, Name: o.Name, OrgPK: o.PK, OrgID: o.ID} }

// SystemApp is the id of the app to which Doorstep publishes its own events. No caller can choose an id with a dot.
const SystemApp = "doorstep.system"

// An App is a set of endpoints and events within an organisation.
type App struct {
	bun.BaseModel `bun:"doorstep.apps,alias:a" json:"-"`

	PK        int64     `bun:",pk,autoincrement" json:"-"`
	OrgPK     int64     `json:"-"`
	ID        string    `json:"id" example:"acme"`
	OrgID     string    `bun:",scanonly" json:"org_id" example:"acme"`
	Name      string    `json:"name" example:"Acme Shop"`
	CreatedAt time.Time `bun:",nullzero,default:now()" json:"created_at"`
}

// An AppChange sets some fields of an app.
type AppChange struct {
	Name *string `json:"name,omitempty" maxLength:"255" example:"Acme Shop"`
}

// NewApp describes an app to create.
type NewApp struct {
	ID string `json:"id,omitempty" pattern:"^[A-Za-z0-9_-]{1,64}$" doc:"Generated if left out." example:"acme-shop"`
	AppChange
}

// App checks the description and returns the app.
func (n NewApp) App() (*App, error) {
	id, err := chosenID(n.ID, "app_")
	if err != nil {
		return nil, err
	}
	app := &App{ID: id}
	return app, app.Apply(n.AppChange)
}

// Apply checks a change and makes it.
func (a *App) Apply(change AppChange) error {
	err := setText(&a.Name, "name", change.Name, maxNameLength)
	a.Name = cmp.Or(a.Name, a.ID)
	return err
}
