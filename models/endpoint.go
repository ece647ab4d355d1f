package models

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oapi-codegen/nullable"
	"github.com/uptrace/bun"
	"golang.org/x/net/http/httpguts"
)

// An EndpointStatus says whether an endpoint gets deliveries.
type EndpointStatus string

// The statuses of an endpoint.
const (
	Active       EndpointStatus = "active"
	Disabled     EndpointStatus = "disabled"
	AutoDisabled EndpointStatus = "auto_disabled"
)

const (
	maxHeaders           = 20
	maxHeaderValueLength = 8192
)

// Sealed are the parts of an endpoint that are stored encrypted, and what they are sealed for.
type Sealed struct {
	// SealedFor is generated, and no other endpoint ever has it. An id can be the caller's, and used again.
	SealedFor      string
	SealedPassword []byte `audit:"url"`
	SealedHeaders  []byte `audit:"headers"`
	SealedSecret   []byte `audit:"secret"`
	// SealedEarlierSecrets are those that still sign after a rotation, oldest first.
	SealedEarlierSecrets [][]byte `bun:",array" audit:"secret"`
	// SealedOAuth2 and SealedTLS hold all of their fields, so that an attempt reads one column for each.
	SealedOAuth2 []byte `bun:"sealed_oauth2" audit:"oauth2"`
	SealedTLS    []byte `bun:"sealed_tls" audit:"tls"`
}

// An Endpoint is where one customer receives webhooks.
type Endpoint struct {
	bun.BaseModel `bun:"doorstep.endpoints,alias:e" json:"-"`
	Sealed        `json:"-"`
	Expressions

	PK             int64             `bun:",pk,autoincrement" json:"-"`
	OrgPK          int64             `json:"-"`
	AppPK          int64             `json:"-"`
	HeaderNames    []string          `bun:",array" json:"-" audit:"headers"`
	URLRevision    int32             `bun:"url_revision" json:"-" audit:"url"`
	ID             string            `json:"id"`
	URL            string            `json:"url" doc:"Any password is masked." example:"https://example.com/webhooks"`
	Environment    Environment       `json:"environment" enum:"live,test"`
	EventTypes     []string          `bun:",array" json:"event_types" nullable:"false" example:"[\"invoice.*\"]"`
	Headers        map[string]string `bun:"-" json:"headers" doc:"The values are masked."`
	OAuth2         *OAuth2           `bun:"oauth2,type:jsonb,nullzero" json:"oauth2" doc:"How its bearer tokens are fetched. The client secret is masked."`
	TLS            *TLSSummary       `bun:"tls,type:jsonb,nullzero" json:"tls" doc:"Its client certificate, and the authorities that it trusts."`
	Format         *string           `json:"format" doc:"null follows the organisation's."`
	Ordered        bool              `json:"ordered" doc:"Deliveries with the same ordering_key go one at a time, in the Events API's order."`
	PerMinute      *int              `json:"per_minute" doc:"Its own budget of attempts in any 60 seconds, inside its organisation's."`
	Description    string            `json:"description"`
	Metadata       map[string]string `bun:"type:jsonb,nullzero" json:"metadata" doc:"Your own strings, by name."`
	Secret         string            `bun:"-" json:"secret,omitempty" doc:"Shown once, when the endpoint is created."`
	OverlapsUntil  []time.Time       `bun:",array" json:"overlaps_until" audit:"secret" nullable:"false" doc:"When each earlier secret that still signs will stop, the oldest secret first."`
	Status         EndpointStatus    `json:"status" enum:"active,disabled,auto_disabled"`
	DisabledReason *string           `json:"disabled_reason" audit:"status" doc:"Why Doorstep turned it off."`
	FailingSince   *time.Time        `json:"failing_since" doc:"The first failed attempt since the last success."`
	Held           bool              `bun:"-" json:"held" doc:"After 50 failures in a row only probes are sent, until one succeeds."`
	ProbeAt        *time.Time        `json:"next_probe_at"`
	CreatedAt      time.Time         `bun:",nullzero,default:now()" json:"created_at"`
}

// AfterScanRow fills in the fields that follow from the stored ones, and leaves out the secrets that sign no more.
func (e *Endpoint) AfterScanRow(context.Context) error {
	e.Held, e.Headers = e.ProbeAt != nil, map[string]string{}
	for _, name := range e.HeaderNames {
		e.Headers[name] = Mask
	}
	e.endOverlaps(time.Now())
	return nil
}

// An EndpointChange sets some fields of an endpoint.
type EndpointChange struct {
	ExpressionsChange

	URL         *string                   `json:"url,omitempty" maxLength:"2048" doc:"Required on creation." example:"https://example.com/webhooks"`
	Environment Environment               `json:"environment,omitempty" enum:"live,test" doc:"Fixed on creation; live by default."`
	EventTypes  *[]string                 `json:"event_types,omitempty" doc:"Exact types, prefixes such as invoice.*, or *, the default." example:"[\"invoice.*\"]"`
	Headers     *map[string]string        `json:"headers,omitempty" doc:"Up to 20; they replace all earlier ones. A masked value keeps what is stored, unless the scheme, host or port of url changes."`
	OAuth2      nullable.Nullable[OAuth2] `json:"oauth2,omitzero" doc:"Sends a bearer token, in place of any other Authorization. It replaces the earlier one whole; null removes it."`
	TLS         nullable.Nullable[TLS]    `json:"tls,omitzero" doc:"A client certificate, the authorities to trust, or both. It replaces the earlier one whole; null removes it."`
	Ordered     nullable.Nullable[bool]   `json:"ordered,omitzero" nullable:"true" doc:"Whether deliveries with the same ordering_key go one at a time. A change applies to those that are pending too."`
	PerMinute   nullable.Nullable[int]    `json:"per_minute,omitzero" nullable:"true" doc:"Its own budget of attempts in any 60 seconds; null or 0 is none."`
	Description *string                   `json:"description,omitempty" maxLength:"2000"`
	Metadata    *map[string]string        `json:"metadata,omitempty" doc:"Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."`
	Secret      *string                   `json:"secret,omitempty" doc:"A secret to import: whsec_ and base64, or any 16 to 128 characters; from an admin or provisioner, any 1 to 256. In a PATCH it replaces the secret with no overlap."`
	Status      EndpointStatus            `json:"status,omitempty" enum:"active,disabled"`
	Format      nullable.Nullable[string] `json:"format,omitzero" nullable:"true" doc:"The name of a format; null follows the organisation's. A customer cannot set it."`
}

// NewEndpoint describes an endpoint to create.
type NewEndpoint struct {
	ID string `json:"id,omitempty" pattern:"^[A-Za-z0-9_-]{1,64}$" doc:"Unique within its app; generated if left out." example:"billing"`
	EndpointChange
}

// EndpointRules are what it takes to check and store an endpoint.
type EndpointRules struct {
	Keyring      *Keyring
	Guard        Guard
	HeaderPrefix string
	// ForOperator allows what an admin or a provisioner may set, and a customer may not.
	ForOperator bool
}

// New checks the description of an endpoint and returns it, with its secret. target is as for Apply.
func (r EndpointRules) New(n NewEndpoint, target *Target) (*Endpoint, error) {
	id, err := chosenID(n.ID, "ep_")
	if err != nil {
		return nil, err
	}
	if target == nil || target.URL == "" {
		return nil, Invalid("url", "is required")
	}
	e := &Endpoint{
		ID: id, SealedFor: NewID("seal_"), Environment: cmp.Or(n.Environment, Live), Status: Active,
		EventTypes: []string{"*"}, HeaderNames: []string{},
	}
	if e.Secret, err = r.secretOrNew(n.Secret); err != nil {
		return nil, err
	}
	n.Secret = &e.Secret
	return e, r.Apply(e, n.EndpointChange, target)
}

// Apply checks a change and makes it. target has the change's URLs as Guard.TargetOf gave them, which can
// involve DNS and so is done before the endpoint is locked.
func (r EndpointRules) Apply(e *Endpoint, change EndpointChange, target *Target) (err error) {
	if err := cmp.Or(change.Environment.Check(), setText(&e.Description, "description", change.Description, maxDescriptionLength)); err != nil {
		return err
	}
	if cmp.Or(change.Environment, e.Environment) != e.Environment {
		return Invalid("environment", "cannot change; create an endpoint in the other environment")
	}
	switch {
	case change.Status == Active || change.Status == Disabled:
		e.Status, e.DisabledReason = change.Status, nil
	case change.Status != "" && change.Status != e.Status:
		return Invalid("status", "must be active or disabled")
	}
	if change.Status == Active {
		e.FailingSince = nil
	}
	if change.Format.IsSpecified() && !r.ForOperator {
		return Forbidden("only the operator can set an endpoint's format")
	}
	if err := setFormat(&e.Format, change.Format); err != nil {
		return err
	}
	if err := cmp.Or(e.setPace(change), e.Apply(change.ExpressionsChange)); err != nil {
		return err
	}
	if err := r.setDestination(e, change, valueOr(target, Target{})); err != nil {
		return err
	}
	if change.EventTypes != nil {
		if e.EventTypes, err = newFilter(*change.EventTypes); err != nil {
			return err
		}
	}
	if err := setMetadata(&e.Metadata, change.Metadata); err != nil {
		return err
	}
	if change.Secret != nil {
		if _, err := r.Rotate(e, Rotation{OverlapSeconds: new(0), Secret: change.Secret}, time.Time{}); err != nil {
			return err
		}
	}
	if change.Headers != nil {
		return r.setHeaders(e, *change.Headers)
	}
	return nil
}

// setPace applies the changes to its order and its budget.
func (e *Endpoint) setPace(change EndpointChange) error {
	if change.Ordered.IsSpecified() {
		e.Ordered, _ = change.Ordered.Get() // null is false
	}
	if !change.PerMinute.IsSpecified() {
		return nil
	}
	e.PerMinute = nil
	perMinute, _ := change.PerMinute.Get() // null is 0
	if perMinute != 0 {
		e.PerMinute = &perMinute
	}
	return checkRange("per_minute", perMinute, 0, MaxPerMinute)
}

// setDestination applies the changes to where requests go, and to how they are let in there.
func (r EndpointRules) setDestination(e *Endpoint, change EndpointChange, target Target) error {
	if err := checkMove(e, target, change); err != nil {
		return err
	}
	if target.URL != "" {
		if err := r.setTarget(e, target); err != nil {
			return err
		}
	}
	return cmp.Or(r.setOAuth2(e, change.OAuth2, target.TokenURL), r.setTLS(e, change.TLS))
}

// setTarget seals the password only if it is new, so that the stored bytes show whether it changed.
func (r EndpointRules) setTarget(e *Endpoint, target Target) error {
	stored, err := r.Keyring.Open(e.SealedFor, e.SealedPassword)
	switch {
	case target.Password == Mask && e.SealedPassword == nil:
		return Invalid("url", "holds the mask in place of its password; give the password itself")
	case target.Password != Mask && (err != nil || target.Password != stored):
		e.SealedPassword = r.Keyring.Seal(e.SealedFor, target.Password)
		e.URLRevision++
	case target.URL != e.URL:
		e.URLRevision++
	}
	e.URL = target.URL
	return nil
}

// setHeaders, like setTarget, seals only what is new.
func (r EndpointRules) setHeaders(e *Endpoint, headers map[string]string) error {
	if len(headers) > maxHeaders {
		return Invalid("headers", "lists more than the limit of %d custom headers", maxHeaders)
	}
	stored, _ := r.openHeaders(e.SealedFor, e.SealedHeaders) // what does not open cannot be kept
	values := map[string]string{}                            // by lower-case name
	e.HeaderNames = []string{}
	for _, given := range slices.Sorted(maps.Keys(headers)) {
		name, value := strings.TrimSpace(given), strings.TrimSpace(headers[given])
		lower := strings.ToLower(name)
		switch _, repeated := values[lower]; {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > maxNameLength:
			return Invalid("headers", "holds %.80q, which is not a valid header name", given)
		case isConnectionHeader(lower) || isOwnHeader(lower, r.HeaderPrefix):
			return Invalid("headers", "cannot set %s: that name is reserved", name)
		case repeated:
			return Invalid("headers", "holds %s twice, in different letter case", name)
		case !httpguts.ValidHeaderFieldValue(value) || len(value) > maxHeaderValueLength:
			return Invalid("headers", "has a value for %s with a control character or more than %d bytes", name, maxHeaderValueLength)
		case value == Mask:
			var found bool
			if value, found = stored[lower]; !found {
				return Invalid("headers", "holds the mask for %s, but there is no stored value to keep; give the value itself", name)
			}
		}
		values[lower], e.HeaderNames = value, append(e.HeaderNames, name)
	}
	if len(values) == 0 {
		e.SealedHeaders = nil
	} else if !maps.Equal(values, stored) {
		encoded, err := json.Marshal(values)
		if err != nil {
			return err
		}
		e.SealedHeaders = r.Keyring.Seal(e.SealedFor, string(encoded))
	}
	return nil
}

func (r EndpointRules) openHeaders(sealedFor string, sealed []byte) (headers map[string]string, err error) {
	text, err := r.Keyring.Open(sealedFor, sealed)
	if err != nil || text == "" {
		return nil, err
	}
	return headers, json.Unmarshal([]byte(text), &headers)
}
