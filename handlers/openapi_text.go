package handlers

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// The words and examples of the OpenAPI document.

const (
	exampleTime       = "2027-01-02T10:00:00Z"
	exampleEventID    = "evt_01a2d963a072787bb69e2a2c13ac80a4"
	exampleEndpointID = "ep_k3v7q2m5x4t6w2y7b3c5dz"
	exampleBody       = `{"id":"` + exampleEventID + `","type":"invoice.paid","timestamp":"2027-01-02T10:00:00.000Z","app_id":"acme","environment":"live","data":{"total":42}}`
)

var tags = []*huma.Tag{
	{Name: "Events", Description: "Publishing, and reading events back"},
	{Name: "Endpoints", Description: "Where an app's webhooks go"},
	{Name: "Deliveries", Description: "What became of each event, and sending it again"},
	{Name: "Bulk jobs", Description: "Work on all the events that match a filter"},
	{Name: "Organisations", Description: "Your customers, with their schedules and ceilings"},
	{Name: "Apps", Description: "Sets of endpoints and events within an organisation"},
	{Name: "Portal", Description: "Where customers manage their own endpoints"},
	{Name: "Keys", Description: "Who may call the API"},
	{Name: "Installation", Description: "The pause of all deliveries, and usage"},
	{Name: "Formats", Description: "The body and the headers that receivers get"},
	{Name: "Event types", Description: "The catalogue that customers choose from"},
	{Name: "Audit log", Description: "Who changed what"},
}

var operationNotes = map[string]string{
	"publish": "202 means that the event is committed, with a delivery for each active endpoint whose filter takes it. " +
		"After a 503 or a lost connection, publish it again with the same idempotency key: " +
		"if it was stored, the answer has its id and `repeat: true`.",
	"publishBatch": "The body can be up to 8 MiB. The ids come back in order, and an error names its item, as in `events[3]`.",
	"listEvents": "The Events API. Store `next_cursor` after handling a page, and send it with the same filters. " +
		"A transaction that commits late is neither missed nor waited for.",
	"eraseEvent": "Its idempotency key stays taken until the event would have expired. " +
		"A publish with that key stores nothing, whatever its content, and returns the erased id with `repeat: true`.",
	"listDeliveries":           "A row for each event. To read a delivery's log, read its event.",
	"listDeliveriesAcrossApps": "The rows of an app's list, for all apps. `endpoint_id` without `app` takes each app's endpoint of that id.",
	"cancelEvent": "Its deliveries that are not delivered become `cancelled`, and the log stays. After the answer no attempt starts; " +
		"one that is running is recorded as it turns out. Recover and the Events API pass over it. Sending it again sends it.",
	"startBulkJob": "The job takes the events that match when it starts, oldest first, and goes on across restarts. " +
		"The filter must have a field, and none may be empty; `type`, `tag` and `status` also take one string. `endpoint_id` needs `app`, " +
		"confines the action to that endpoint's deliveries, and is refused for `erase`. Only admins cancel and erase.",
	"stopBulkJob": "What it has done stays done. A job that has ended is returned as it is. Only admins stop a cancel or an erase.",
	"sendAgain": "It works in any status: attempts restart from 0 and the log is kept. Without `endpoint_id`, every delivery of the event " +
		"goes again, but for those whose endpoint is off; if it had none, it goes to the active endpoints whose filter takes it now. " +
		"If the endpoint named is off, or all are, nothing changes and the answer is 409.",
	"testApp":      "As for a test of one endpoint. A receiver's failure is a 200 whose `ok` is false.",
	"testEndpoint": "Sends a signed `webhook.test` event now, whatever the endpoint's filter or status. A receiver's failure is a 200 whose `ok` is false, and is retried. An app gets 20 tests a minute.",
	"recover": "Queues an active endpoint's failed and skipped deliveries, and the events that its filter takes that came while it was off. " +
		"Its pending deliveries become due now, with their schedule started afresh and any `Retry-After` kept. It repeats nothing that is delivered.",
	"createEndpoint": "A repeat with the same `Idempotency-Key` has the secret too, unless that has been rotated.",
	"putEndpoint": "201 if it was created, which takes `url`; only that answer has the secret. Otherwise the fields given change, " +
		"but the secret stays, and an `auto_disabled` endpoint is not turned on.",
	"putOrg": "201 if it was created, with an app of the same id. Otherwise the fields given change.",
	"importEndpoints": "Each line does what the `PUT`s of its organisation and its endpoint do. The body can be up to 8 MiB. " +
		"Every line gets a result; if any is refused, the answer is still 200, with `stored: false`. No secret is shown.",
	"updateEndpoint": "A field that is left out stays as it is. The change applies to the next attempt, of old events too. Turning an endpoint on sends nothing old by itself: recover does.",
	"rotateSecret": "Each request is signed with the new secret, and with each earlier one until the time promised for it. " +
		"Five earlier secrets can sign at once; a rotation that would make a sixth is 409 and changes nothing. An overlap of 0 ends them all.",
	"updateOrg":        "A field that is left out stays as it is.",
	"listAuditEntries": "Every change but a publish has an entry, as does each sign-in. It outlives its subject, for `DOORSTEP_AUDIT_RETENTION`.",
	"createKey":        "Only its hash is stored.",
	"putFormat":        "It applies to the next attempt, of old events too. Doorstep's own headers are always sent as well.",
	"putEventType":     "Publishing does not need an entry.",
}

var parameterNotes = map[string]string{
	"org":         "The organisation's id.",
	"app":         "The app's id. For admins, `doorstep.system` has Doorstep's own events.",
	"eid":         "The endpoint's id.",
	"event_id":    "The event's id.",
	"id":          "The id that it was given on creation.",
	"type":        "The event type.",
	"environment": "Only this environment.",
	"endpoint_id": "Events with a delivery to this endpoint, or that it missed.",
}

var schemaNotes = map[string]string{
	"Accepted":           "An event that is committed.",
	"AcceptedBatch":      "A batch's events, in order.",
	"App":                "A set of endpoints and events within an organisation.",
	"AppChange":          "Some fields of an app.",
	"Batch":              "Events to publish, all or none.",
	"Delivery":           "One event on its way to one endpoint.",
	"DeliveryStatus":     "The state of a delivery: failed has used up its attempts, skipped came due while its endpoint was off, cancelled was stopped by an admin, and filtered was not wanted by its endpoint.",
	"Endpoint":           "Where a customer receives webhooks.",
	"EndpointChange":     "Some fields of an endpoint.",
	"EndpointStatus":     "Whether an endpoint gets deliveries: disabled is by a person, auto_disabled after days of failure.",
	"Environment":        "One of an app's two sides, which never mix.",
	"Event":              "The body of a webhook: the same bytes for every endpoint, retry and replay.",
	"EventPage":          "Part of the Events API.",
	"EventRow":           "An event with its deliveries.",
	"EventType":          "An entry of the catalogue.",
	"EventTypeInfo":      "What the catalogue says of a type.",
	"Format":             "A body and headers with which receivers that were written for another sender go on unchanged.",
	"BodyForm":           "What a request has as its body: the envelope, or the data alone.",
	"Certificate":        "What reads show of a certificate.",
	"OAuth2":             "How an endpoint's bearer tokens are fetched, by the client-credentials grant.",
	"TLS":                "An endpoint's client certificate, the authorities that it trusts, or both.",
	"TLSSummary":         "What reads show of an endpoint's certificates.",
	"Preview":            "What would come of an event at an endpoint.",
	"PreviewRequest":     "An event, and the expressions to try on it. One that is left out is the endpoint's own.",
	"Installation":       "The state of all processes together.",
	"InstallationChange": "A pause of all deliveries, or its end.",
	"UsagePeriod":        "What usage is added up by.",
	"UsageRow":           "What one organisation used in one period, in the live environment.",
	"Skip":               "A delivery to pass over.",
	"FormatSpec":         "What a format sends.",
	"FormatsInUse":       "The formats that an app's receivers get.",
	"Signature":          "A format's header that authenticates the request.",
	"Import":             "Endpoints to create or change, all or none.",
	"ImportLine":         "An endpoint, with the organisation and the app that it belongs to.",
	"ImportReport":       "A result for each line of an import, in order.",
	"ImportResult":       "What a line of an import did, or would do.",
	"Key":                "A credential for the API.",
	"Limits":             "An organisation's ceilings, across all processes.",
	"LimitsChange":       "Some of an organisation's ceilings.",
	"LogEntry":           "An attempt or a wait.",
	"NewApp":             "An app to create.",
	"NewEndpoint":        "An endpoint to create.",
	"NewEvent":           "An event to publish.",
	"NewKey":             "A key to create.",
	"LinkActor":          "The person whom a portal link is for.",
	"Theme":              "A colour scheme of the portal.",
	"NewPortalLink":      "A link to create.",
	"PortalLink":         "A link that signs its holder in to the portal, as one app's customer.",
	"NewOrg":             "An organisation to create.",
	"Notification":       "News of an endpoint's health, which is also mailed to the organisation's admins.",
	"Org":                "One customer of your product.",
	"OrgChange":          "Some fields of an organisation.",
	"Period":             "The time that a recovery covers, by when its events were created.",
	"Problem":            "An error, as RFC 9457 lays it out.",
	"Recovery":           "The sending of all that an endpoint missed in a period.",
	"Resent":             "An event that is queued again.",
	"RetrySchedule":      "The waits between attempts, and the timeout of each.",
	"Role":               "What a key may do.",
	"Rotation":           "The replacement of an endpoint's secret.",
	"Secret":             "What an endpoint's webhooks are signed with.",
	"TestResult":         "How the receiver answered a test.",
	"Usage":              "How much of its ceilings an organisation is using.",
	"Actor":              "Who made a change.",
	"AuditEntry":         "A change, with who made it.",
	"BulkAction":         "What a job does to each event.",
	"BulkJob":            "Work on the events that a filter took when it started.",
	"BulkPreview":        "What a job would take on.",
	"NewBulkJob":         "A job to start, or to try.",
	"EventFilter":        "Which events to take: those that every field given takes.",
}

// requestExamples are by operation. Each can be sent as it is.
var requestExamples = map[string]string{
	"publish":            `{"type":"invoice.paid","data":{"total":42},"tags":["invoice:4711"]}`,
	"publishBatch":       `{"events":[{"type":"invoice.created","data":{"id":1}},{"type":"invoice.created","data":{"id":2}}]}`,
	"createEndpoint":     `{"url":"https://example.com/webhooks","event_types":["invoice.*"]}`,
	"updateEndpoint":     `{"status":"active"}`,
	"putEndpoint":        `{"url":"https://example.com/webhooks","metadata":{"plan":"pro"}}`,
	"putOrg":             `{"name":"Acme Ltd"}`,
	"importEndpoints":    `{"dry_run":true,"lines":[{"org":"acme","id":"billing","url":"https://example.com/webhooks"}]}`,
	"previewEndpoint":    `{"data":{"total":42},"filter":"data.total > 10","transform":"{'amount': data.total}"}`,
	"rotateSecret":       `{"overlap_seconds":3600}`,
	"recover":            `{"since":"2026-01-02T10:00:00Z"}`,
	"createOrg":          `{"id":"acme","name":"Acme Ltd","admin_emails":["ops@example.com"]}`,
	"updateOrg":          `{"retry":{"preset":"brief"},"limits":{"max_in_flight":10}}`,
	"createApp":          `{"id":"acme-shop","name":"Acme Shop"}`,
	"updateInstallation": `{"paused":false}`,
	"skipDelivery":       `{"endpoint_id":"` + exampleEndpointID + `"}`,
	"updateApp":          `{"name":"Acme Shop"}`,
	"createPortalLink":   `{"expires_in_seconds":3600}`,
	"createKey":          `{"name":"billing service","role":"publisher"}`,
	"putFormat":          `{"body":"data","headers":{"X-Acme-Event":"{type}"},"signature":{"header":"X-Acme-Signature","each":"sha256={hex}"}}`,
	"putEventType":       `{"description":"An invoice was paid in full.","example":{"total":42}}`,
	"startBulkJob":       `{"action":"cancel","filter":{"type":["invoice.paid"],"since":"2027-01-02T10:00:00Z"},"dry_run":true}`,
}

// fieldExamples are by a field's name, or by Schema.field.
var fieldExamples = map[string]any{ //nolint:gosec // None is a real credential.
	"Accepted.id": exampleEventID, "Event.id": exampleEventID, "event_id": exampleEventID,
	"Endpoint.id": exampleEndpointID, "endpoint_id": exampleEndpointID, "eid": exampleEndpointID,
	"Key.id": "key_m5x4t6w2y7b3c5dzk3v7q2", "Key.name": "billing service", "Key.key": "dsk_…",
	"BulkJob.id": "job_w2y7b3c5dzk3v7q2m5x4t6", "EventFilter.type": []string{"invoice.*"},
	"EventRow.missed_by": []string{exampleEndpointID},
	"Recovery.id":        "rec_t6w2y7b3c5dzk3v7q2m5x4", "EventRow.body": exampleBody,
	"Endpoint.headers": map[string]string{"Authorization": "********"}, "headers": map[string]string{"Authorization": "Bearer …"},
	"app_id": "acme", "type": "invoice.paid", "tags": []string{"invoice:4711"}, "admin_emails": []string{"ops@example.com"},
	"url": "https://example.com/webhooks", "secret": "whsec_…", "description": "Billing",
	"metadata":      map[string]string{"plan": "pro"},
	"max_endpoints": 100, "per_minute": 240, "max_in_flight": 3, "timeout_seconds": 10,
	"attempts": 1, "attempt": 1, "status_code": 200, "last_status_code": 200, "duration_ms": 84,
}

// refusals are the API's error codes. only lists the operations that give one, if not all that have its status do.
var refusals = []struct {
	status             int
	code, detail, only string
}{
	{http.StatusBadRequest, "invalid_json", "the body is not valid JSON at byte 22: it ends too soon", ""},
	{http.StatusBadRequest, "bad_request", "the body ends early, or is not the gzip or chunks that its headers say", ""},
	{http.StatusUnauthorized, "unauthorized", "send a valid key in the header Authorization: Bearer <key>", ""},
	{http.StatusForbidden, "forbidden", "a key of the role feed may not publish", ""},
	{http.StatusNotFound, "not_found", `there is no app "acme"`, ""},
	{http.StatusConflict, "already_exists", "that id is taken", "createOrg putOrg createApp createEndpoint putEndpoint"},
	{http.StatusConflict, "endpoint_limit", "the organisation has reached its limit of 100 endpoints", "createEndpoint putEndpoint"},
	{http.StatusConflict, "not_pending", "this event has no pending delivery to that endpoint", "skipDelivery"},
	{http.StatusConflict, "in_flight", "an attempt of this delivery is running", "skipDelivery"},
	{http.StatusConflict, "in_use", "the format acme is in use, as by the organisation acme", "deleteFormat"},
	{http.StatusConflict, "built_in", "the format svix is built in, and stays as it is", "putFormat deleteFormat"},
	{http.StatusConflict, "format_limit", "there are 1000 formats, which is the limit", "putFormat"},
	{http.StatusConflict, "secret_limit", "5 earlier secrets still sign, which is the limit", "rotateSecret"},
	{http.StatusConflict, "idempotency_conflict", "this idempotency_key was used for an event with another type or data", "publish publishBatch"},
	{http.StatusConflict, "idempotency_conflict", "this Idempotency-Key was used to create an endpoint with other fields", "createEndpoint"},
	{http.StatusConflict, "environment_mismatch", "the endpoint is not in the event's environment", "sendAgain"},
	{http.StatusConflict, "no_webhook", "there is no endpoint to send it to", "sendAgain testApp"},
	{http.StatusConflict, "endpoint_disabled", "the endpoint is off; set its status to active first", "recover sendAgain startBulkJob"},
	{http.StatusConflict, "job_limit", "100 bulk jobs are running, which is the limit", "startBulkJob"},
	{http.StatusConflict, "paused", "deliveries to this organisation are paused, and so are tests", "testApp testEndpoint"},
	{http.StatusConflict, "not_sent", "the endpoint was deleted or its organisation paused during the test", "testApp testEndpoint"},
	{http.StatusRequestEntityTooLarge, "too_large", "the request is too large: the limit for data is 1 MiB (1048576 bytes)", ""},
	{http.StatusUnprocessableEntity, "validation_failed", "environment must be live or test", ""},
	{http.StatusUnprocessableEntity, "invalid_cursor", "cursor is not one that this list returned; pass next_cursor unchanged",
		"listEvents listDeliveries listDeliveriesAcrossApps listBulkJobs listEndpoints listOrgs listApps listNotifications listKeys listEventTypes listFormats listUsage listAuditEntries"},
	{http.StatusTooManyRequests, "rate_limited", "an app may have 4 requests running and 200 waiting; send fewer at once", ""},
	{http.StatusInternalServerError, "internal", "something went wrong; the server's log has the cause", ""},
	{http.StatusServiceUnavailable, "unavailable", "Postgres is unavailable; try again shortly", ""},
	{http.StatusServiceUnavailable, "busy", "other requests are creating the same organisations or apps; try again", "importEndpoints"},
	{http.StatusServiceUnavailable, "overloaded", "too many large requests are in progress; try again shortly", "publish publishBatch"},
	{http.StatusServiceUnavailable, "busy", "an open transaction holds this idempotency_key; nothing was stored, so try again", "publish publishBatch"},
}
