package models

import (
	"cmp"
	"context"
	"encoding/hex"
	"time"

	"github.com/uptrace/bun"
)

// An AuditEntry is a change, with who made it.
type AuditEntry struct {
	bun.BaseModel `bun:"doorstep.audit_log,alias:l" json:"-"`

	// UUID holds the entry's time, as an event's does.
	UUID       EventID     `bun:"id,type:uuid" json:"-"`
	ByCustomer bool        `json:"-"`
	ID         string      `bun:"-" json:"id" example:"aud_01a2d963a072787bb69e2a2c13ac80a4"`
	At         time.Time   `bun:"-" json:"at"`
	Actor      Actor       `bun:"embed:actor_" json:"actor"`
	Action     AuditAction `json:"action" example:"endpoint.secret_rotated"`
	OrgID      *string     `json:"org_id" example:"acme"`
	AppID      *string     `json:"app_id"`
	Target     string      `json:"target" doc:"The id or name of what the action names." example:"billing"`
	Fields     []string    `bun:",array" json:"fields" nullable:"false" doc:"What an edit changed, without the values." example:"[\"secret\"]"`
	IP         *string     `bun:"ip" json:"ip" doc:"Where the request came from; null if there was none." example:"203.0.113.7"`
}

// AfterScanRow fills in the fields that follow from the stored ones.
func (e *AuditEntry) AfterScanRow(context.Context) error {
	e.ID = "aud_" + hex.EncodeToString(e.UUID[:])
	e.At = e.UUID.Time()
	return nil
}

// HideStaff leaves what a customer may see: no address, and none of the operator's people or keys.
func (e *AuditEntry) HideStaff() {
	e.IP = nil
	if !e.ByCustomer && e.Actor.Kind != ActorSystem {
		e.Actor = Actor{Kind: ActorOperator, Name: "Operator"}
	}
}

// An AuditFilter narrows the audit log. Its empty fields take everything.
type AuditFilter struct {
	Org    string `query:"org" doc:"Entries about the organisation with this id, or its apps, deleted or not."`
	App    string `query:"app" doc:"Entries about the app with this id, deleted or not."`
	Actor  string `query:"actor" doc:"An actor's id, such as a key's."`
	Action string `query:"action" doc:"An exact action, such as endpoint.secret_rotated."`
	Since  Moment `query:"since" doc:"Entries made at or after this time."`
	Until  Moment `query:"until" doc:"Entries made before this time."`
}

// Check refuses a filter that breaks a rule.
func (f AuditFilter) Check() error {
	if f.Action != "" && CheckEventType("action", f.Action) != nil {
		return Invalid("action", "must be one exact action, such as %s", EndpointSecretRotated)
	}
	return cmp.Or(
		CheckLine("org", f.Org, maxKeyLength), CheckLine("app", f.App, maxKeyLength), CheckLine("actor", f.Actor, maxKeyLength))
}
