package models

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// An AuditAction names a kind of change.
type AuditAction string

// The actions of the audit log.
const (
	OrgCreated            AuditAction = "org.created"
	OrgUpdated            AuditAction = "org.updated"
	OrgDeleted            AuditAction = "org.deleted"
	AppCreated            AuditAction = "app.created"
	AppUpdated            AuditAction = "app.updated"
	AppDeleted            AuditAction = "app.deleted"
	EndpointCreated       AuditAction = "endpoint.created"
	EndpointUpdated       AuditAction = "endpoint.updated"
	EndpointDeleted       AuditAction = "endpoint.deleted"
	EndpointSecretRotated AuditAction = "endpoint.secret_rotated"
	EndpointTested        AuditAction = "endpoint.tested"
	EndpointRecovering    AuditAction = "endpoint.recovery_started"
	EventCancelled        AuditAction = "event.cancelled"
	EventErased           AuditAction = "event.erased"
	EventResent           AuditAction = "event.resent"
	BulkStarted           AuditAction = "bulk.started"
	BulkStopped           AuditAction = "bulk.stopped"
	InstallationUpdated   AuditAction = "installation.updated"
	DeliverySkipped       AuditAction = "delivery.skipped"
	KeyCreated            AuditAction = "key.created"
	KeyDeleted            AuditAction = "key.deleted"
	PortalLinkCreated     AuditAction = "portal_link.created"
	PortalLinksRevoked    AuditAction = "portal_link.revoked"
	DashboardLinkCreated  AuditAction = "dashboard_link.created"
	SignedIn              AuditAction = "session.signed_in"
	SignedOut             AuditAction = "session.signed_out"
	EventTypeCreated      AuditAction = "event_type.created"
	EventTypeUpdated      AuditAction = "event_type.updated"
	EventTypeDeleted      AuditAction = "event_type.deleted"
	FormatCreated         AuditAction = "format.created"
	FormatUpdated         AuditAction = "format.updated"
	FormatDeleted         AuditAction = "format.deleted"
	QueueTasksRun         AuditAction = "queue.tasks_run"
	QueueTasksArchived    AuditAction = "queue.tasks_archived"
	QueueTasksDeleted     AuditAction = "queue.tasks_deleted"
	QueueDeleted          AuditAction = "queue.deleted"
	SecretsReencrypted    AuditAction = "secrets.reencrypted" //nolint:gosec // It is a name.
)

// A Change is what an operation tells the audit log. It has room for names and ids only, and so for no secret.
type Change struct {
	Action AuditAction
	// OrgID can be left out if there is an app.
	OrgID string
	// AppPK and EndpointPK, if not 0, put the change in their histories.
	AppPK, EndpointPK int64
	// Target is the id of what the action names.
	Target string
	Fields []string
}

// Change describes something done to the organisation.
func (o *Org) Change(action AuditAction, fields ...string) Change {
	return Change{Action: action, OrgID: o.ID, Target: o.ID, Fields: fields}
}

// Change describes something done to the app, or to a target within it.
func (a *App) Change(action AuditAction, target string, fields ...string) Change {
	return Change{Action: action, AppPK: a.PK, Target: target, Fields: fields}
}

// Change describes something done to the endpoint.
func (e *Endpoint) Change(action AuditAction, fields ...string) Change {
	return Change{Action: action, AppPK: e.AppPK, EndpointPK: e.PK, Target: e.ID, Fields: fields}
}

// Change describes something done to the key.
func (k *Key) Change(action AuditAction) Change {
	return Change{Action: action, AppPK: valueOr(k.AppPK, 0), Target: k.ID}
}

// Change describes something done to the link or the session. Its target is the site that the pass opens.
func (p *Pass) Change(action AuditAction) Change {
	if p.AppPK == nil {
		return Change{Action: action, Target: "dashboard"}
	}
	return Change{Action: action, AppPK: *p.AppPK, Target: "portal"}
}

// ChangesSince describes an edit of the endpoint. A new secret is a rotation, whichever call set it.
func (e *Endpoint) ChangesSince(before *Endpoint) (changes []Change) {
	const secret = "secret"
	fields := ChangedFields(before, e)
	others := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == secret })
	if len(others) > 0 {
		changes = append(changes, e.Change(EndpointUpdated, others...))
	}
	if len(others) < len(fields) {
		changes = append(changes, e.Change(EndpointSecretRotated, secret))
	}
	return changes
}

// ChangedFields names, in order, the stored fields in which two structs differ. A field goes by its audit tag, or
// else by its name in JSON, so a new one is covered as it is.
func ChangedFields[T any](before, after *T) (names []string) {
	was, is := reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem()
	for _, field := range reflect.VisibleFields(was.Type()) {
		if field.Anonymous || !field.IsExported() || field.Tag.Get("bun") == "-" {
			continue
		}
		if reflect.DeepEqual(was.FieldByIndex(field.Index).Interface(), is.FieldByIndex(field.Index).Interface()) {
			continue
		}
		inJSON, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, cmp.Or(field.Tag.Get("audit"), strings.Trim(inJSON, "-"), strings.ToLower(field.Name)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
