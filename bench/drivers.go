package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"doorstep/bench/rig"
)

// A driver adapts one webhook server to the benchmark.
type driver interface {
	addOrg(ctx context.Context, org int) error
	addEndpoint(ctx context.Context, org int, url string) error
	// publish sends the events with these numbers to all of an organisation's endpoints. nil means it accepted them all.
	publish(ctx context.Context, org int, seqs []int) error
}

// addOrg creates an organisation with an endpoint at each URL.
func addOrg(ctx context.Context, d driver, org int, urls ...string) error {
	err := d.addOrg(ctx, org)
	for i := 0; i < len(urls) && err == nil; i++ {
		err = d.addEndpoint(ctx, org, urls[i])
	}
	if err != nil {
		return fmt.Errorf("set up: %w", err)
	}
	return nil
}

// doorstep drives Doorstep. Unless the workload says otherwise it lifts the ceilings, because Outpost has none.
type doorstep struct {
	*client
	workload  workload
	payloads  payloads
	eventType string
	fields    string // further members of each event, each followed by a comma
	callerIDs bool
}

// orgID names an organisation, and also its one app.
func orgID(org int) string { return fmt.Sprint("org", org) }

func orgPath(org int) string { return "/v1/orgs/" + orgID(org) }

func appPath(org int) string { return "/v1/apps/" + orgID(org) }

// publishing returns a driver whose events have another type and further members.
func (d doorstep) publishing(eventType, fields string) doorstep {
	d.eventType, d.fields = eventType, fields
	return d
}

func (d doorstep) addOrg(ctx context.Context, org int) error {
	w := d.workload
	body := fmt.Appendf(nil, `{"id":%q`, orgID(org))
	if !w.defaultLimits {
		body = fmt.Appendf(body, `,"limits":{"per_minute":%d,"max_in_flight":%d,"max_endpoints":%d}`, w.perMinute, w.inFlight, max(100, w.endpoints))
	}
	if w.failEvery > 0 {
		body = fmt.Appendf(body, `,"retry":{"delays_seconds":[%s1]}`, strings.Repeat("1,", 29))
	} else if w.retryDelays != "" {
		body = fmt.Appendf(body, `,"retry":{"delays_seconds":%s}`, w.retryDelays)
	}
	return d.call(ctx, http.MethodPost, "/v1/orgs", append(body, '}'), nil)
}

func (d doorstep) addEndpoint(ctx context.Context, org int, url string) error {
	_, err := d.addFilteredEndpoint(ctx, org, url, "*")
	return err
}

func (d doorstep) addFilteredEndpoint(ctx context.Context, org int, url, filter string) (id string, err error) {
	var endpoint struct {
		ID string `json:"id"`
	}
	body, err := json.Marshal(struct { //nolint:gosec // The secret is made up, and the sender must be given it.
		endpointOptions
		URL        string   `json:"url"`
		Secret     string   `json:"secret"`
		EventTypes []string `json:"event_types"`
	}{d.workload.options, url, endpointSecret, []string{filter}})
	if err != nil {
		return "", err
	}
	err = d.call(ctx, http.MethodPost, appPath(org)+"/webhook-endpoints", body, &endpoint)
	return endpoint.ID, err
}

func (d doorstep) publish(ctx context.Context, org int, seqs []int) error {
	if len(seqs) == 1 {
		return d.call(ctx, http.MethodPost, appPath(org)+"/events", d.event(seqs[0]), nil)
	}
	events := make([][]byte, len(seqs))
	for i, seq := range seqs {
		events[i] = d.event(seq)
	}
	body := fmt.Appendf(nil, `{"events":[%s]}`, bytes.Join(events, []byte(",")))
	return d.call(ctx, http.MethodPost, appPath(org)+"/events/batch", body, nil)
}

func (d doorstep) event(seq int) []byte {
	fields := d.fields
	if d.callerIDs {
		fields += fmt.Sprintf(`"id":"invoice:%d:paid",`, seq)
	} else if d.workload.keys {
		fields += fmt.Sprintf(`"idempotency_key":"key-%d","tags":["invoice:%d","customer:%d"],`, seq, seq, seq%1000)
	}
	if keys := d.workload.orderingKeys; keys > 0 {
		fields += fmt.Sprintf(`"ordering_key":"invoice:%d",`, seq%keys)
	}
	return d.payloads.wrap(fmt.Sprintf(`{"type":%q,%s"data":`, d.eventType, fields), seq, "}")
}

// outpost drives hookdeck/outpost, which takes one event a request.
type outpost struct {
	*client
	payloads payloads
}

func (o outpost) addOrg(ctx context.Context, org int) error {
	return o.call(ctx, http.MethodPut, fmt.Sprintf("/api/v1/tenants/t%d", org), []byte(`{}`), nil)
}

func (o outpost) addEndpoint(ctx context.Context, org int, url string) error {
	body := fmt.Appendf(nil, `{"type":"webhook","topics":["*"],"config":{"url":%q}}`, url)
	return o.call(ctx, http.MethodPost, fmt.Sprintf("/api/v1/tenants/t%d/destinations", org), body, nil)
}

func (o outpost) publish(ctx context.Context, org int, seqs []int) error {
	for _, seq := range seqs {
		opening := fmt.Sprintf(`{"tenant_id":"t%d","topic":%q,"eligible_for_retry":true,"data":`, org, rig.EventType)
		body := o.payloads.wrap(opening, seq, "}")
		if err := o.call(ctx, http.MethodPost, "/api/v1/publish", body, nil); err != nil {
			return err
		}
	}
	return nil
}
