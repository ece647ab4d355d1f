package models

// IsSystem reports whether Doorstep's own events are published to the app.
func (a *App) IsSystem() bool { return a.ID == SystemApp }

// ErrSystemApp refuses what would change the system app itself, or open it to anyone but admins.
var ErrSystemApp = Forbidden("%s is Doorstep's own app, for admins only: "+
	"it cannot be renamed or deleted, and has no keys or portal links", SystemApp)

// SystemEventTypes returns the system app's catalogue, in alphabetical order.
func SystemEventTypes() []*EventType {
	entry := func(eventType AuditAction, description string) *EventType {
		return &EventType{Type: string(eventType), Description: description}
	}
	return []*EventType{
		entry("delivery.failed", "A delivery used up its attempts. An outage can bring very many."),
		entry(EndpointCreated, "An endpoint was added."),
		entry(EndpointDeleted, "An endpoint was deleted, alone or with its app or organisation."),
		entry(EndpointDisabled, "Doorstep turned off an endpoint that kept failing."),
		entry(EndpointFailing, "An endpoint has failed for long enough to bring a warning."),
		entry(EndpointRecovered, "An endpoint that was warned about accepted a delivery."),
		entry(EndpointSecretRotated, "An endpoint got a new secret."),
		entry(EndpointUpdated, "Someone changed an endpoint, or turned it off or on."),
	}
}
