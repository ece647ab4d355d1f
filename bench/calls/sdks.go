package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"doorstep/sdk/doorstep"
	"doorstep/sdk/webhook"
)

// big is the app that has half of all events.
const big = "org1"

func text(bytes int) []byte { return []byte(`"` + strings.Repeat("x", bytes-2) + `"`) }

// tourGoSDK makes every call of the API, on the big app where it can.
func tourGoSDK(ctx context.Context, s *site) {
	c := doorstep.NewClient(s.url, s.key)
	defer c.HTTPClient.CloseIdleConnections()
	step := func(name string, call func() error) { s.time("Go "+name, call) }
	tourReads(ctx, c, s, step)
	tourChanges(ctx, c, s, step)
	tourNewOrg(ctx, c, s, step)

	const secret = "a secret of the endpoint"
	for _, size := range []int{1 << 10, 1 << 20} {
		header, body := http.Header{}, fmt.Appendf(nil, `{"id":"evt_1","type":"a","data":%s}`, text(size))
		webhook.Sign(header, webhook.DefaultHeaderPrefix, webhook.Message{ID: "evt_1", Body: body}, time.Now(), secret)
		step(fmt.Sprintf("ParseEvent of %d KiB", size>>10), func() error { return errorOf(webhook.ParseEvent(body, header, secret)) })
	}
}

func tourReads(ctx context.Context, c *doorstep.Client, s *site, step func(string, func() error)) {
	step("ListOrgs", func() error { return errorOf(c.ListOrgs(ctx, doorstep.ListOrgsParams{})) })
	step("GetOrg", func() error { return errorOf(c.GetOrg(ctx, big)) })
	step("ListApps", func() error { return errorOf(c.ListApps(ctx, big, doorstep.ListAppsParams{})) })
	step("GetApp", func() error { return errorOf(c.GetApp(ctx, big)) })
	step("ListNotifications", func() error { return errorOf(c.ListNotifications(ctx, big, doorstep.ListNotificationsParams{})) })
	step("ListKeys", func() error { return errorOf(c.ListKeys(ctx, doorstep.ListKeysParams{})) })
	step("ListEventTypes", func() error { return errorOf(c.ListEventTypes(ctx, doorstep.ListEventTypesParams{})) })
	step("ListEndpoints", func() error { return errorOf(c.ListEndpoints(ctx, big, doorstep.ListEndpointsParams{})) })
	step("GetEndpoint", func() error { return errorOf(c.GetEndpoint(ctx, big, "ep_1")) })
	step("GetEvent", func() error { return errorOf(c.GetEvent(ctx, big, s.event)) })
	step("ListDeliveries", func() error { return errorOf(c.ListDeliveries(ctx, big, doorstep.ListDeliveriesParams{})) })
	step("ListEvents", func() error { return errorOf(c.ListEvents(ctx, big, doorstep.ListEventsParams{})) })
	step("AllDeliveries, 1,000", func() error { return readThousand(c.AllDeliveries(ctx, big, doorstep.ListDeliveriesParams{})) })
	step("AllEvents, 1,000", func() error { return readThousand(c.AllEvents(ctx, big, doorstep.ListEventsParams{})) })
}

func tourChanges(ctx context.Context, c *doorstep.Client, s *site, step func(string, func() error)) {
	var (
		id       string
		key      *doorstep.Key
		endpoint *doorstep.Endpoint
		recovery *doorstep.Recovery
	)
	event, name := doorstep.NewEvent{Type: "type1.done", Data: text(1 << 10)}, "Customer 1"
	step("Publish", func() (err error) { id, err = c.Publish(ctx, big, event); return })
	step("SendAgain", func() error { return errorOf(c.SendAgain(ctx, big, id, doorstep.SendAgainParams{})) })
	step("EraseEvent", func() error { return c.EraseEvent(ctx, big, id) })
	step("UpdateOrg", func() error { return errorOf(c.UpdateOrg(ctx, big, doorstep.OrgChange{Name: &name})) })
	step("UpdateApp", func() error { return errorOf(c.UpdateApp(ctx, big, doorstep.AppChange{Name: &name})) })
	step("CreatePortalLink", func() error { return errorOf(c.CreatePortalLink(ctx, big, doorstep.NewPortalLink{})) })
	step("CreateKey", func() (err error) { key, err = c.CreateKey(ctx, doorstep.NewKey{Role: "feed", AppID: big}); return })
	step("DeleteKey", func() error { return c.DeleteKey(ctx, key.ID) })
	step("PutEventType", func() error { return errorOf(c.PutEventType(ctx, "new.type", doorstep.EventTypeInfo{})) })
	step("DeleteEventType", func() error { return c.DeleteEventType(ctx, "new.type") })
	step("CreateEndpoint", func() (err error) {
		endpoint, err = c.CreateEndpoint(ctx, big, doorstep.NewEndpoint{URL: s.receiver.URL})
		return
	})
	step("UpdateEndpoint", func() error {
		return errorOf(c.UpdateEndpoint(ctx, big, endpoint.ID, doorstep.EndpointChange{Description: &name}))
	})
	step("RotateSecret", func() error { return errorOf(c.RotateSecret(ctx, big, endpoint.ID, doorstep.Rotation{})) })
	step("Recover", func() (err error) {
		recovery, err = c.Recover(ctx, big, endpoint.ID, doorstep.Period{Since: time.Now().AddDate(0, 0, -7)})
		return
	})
	step("GetRecovery", func() error { return errorOf(c.GetRecovery(ctx, big, recovery.ID)) })
	step("DeleteEndpoint", func() error { return c.DeleteEndpoint(ctx, big, endpoint.ID) })
}

// tourNewOrg makes the calls that would use up the big app's tests, or change its size.
func tourNewOrg(ctx context.Context, c *doorstep.Client, s *site, step func(string, func() error)) {
	const org, app = "new", "new-app"
	var endpoint *doorstep.Endpoint
	events := slices.Repeat([]doorstep.NewEvent{{Type: "type1.done", Data: text(1 << 10)}}, 1000)
	step("CreateOrg", func() error { return errorOf(c.CreateOrg(ctx, doorstep.NewOrg{ID: org})) })
	step("CreateApp", func() error { return errorOf(c.CreateApp(ctx, org, doorstep.NewApp{ID: app})) })
	step("Publish 1 MiB", func() error { return errorOf(c.Publish(ctx, app, doorstep.NewEvent{Type: "a", Data: text(1 << 20)})) })
	step("PublishBatch of 100", func() error { return errorOf(c.PublishBatch(ctx, app, events[:100])) })
	step("PublishBatch of 1,000", func() error { return errorOf(c.PublishBatch(ctx, app, events)) })
	step("CreateEndpoint, the first", func() (err error) {
		endpoint, err = c.CreateEndpoint(ctx, app, doorstep.NewEndpoint{URL: s.receiver.URL})
		return
	})
	step("TestApp", func() error { return errorOf(c.TestApp(ctx, app, doorstep.TestAppParams{})) })
	step("TestEndpoint", func() error { return errorOf(c.TestEndpoint(ctx, app, endpoint.ID)) })
	step("DeleteApp", func() error { return c.DeleteApp(ctx, app) })
	step("DeleteOrg", func() error { return c.DeleteOrg(ctx, org) })
}

func errorOf[T any](_ T, err error) error { return err }

func readThousand[T any](items iter.Seq2[T, error]) error {
	count := 0
	for _, err := range items {
		if count++; err != nil || count == 1000 {
			return err
		}
	}
	return fmt.Errorf("there were only %d", count)
}

// tourTypeScriptSDK runs the SDK's own tour.
func tourTypeScriptSDK(ctx context.Context, s *site) {
	cmd := exec.CommandContext(ctx, "node", "sdk/typescript/test/tour.ts")
	cmd.Env, cmd.Stderr = s.environment(), os.Stderr
	var times []struct {
		Name string  `json:"name"`
		MS   float64 `json:"ms"`
	}
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &times)
	}
	if err != nil {
		s.err = fmt.Errorf("the TypeScript tour: %w", err)
	}
	for _, t := range times {
		s.note("TypeScript "+t.Name, t.MS)
	}
}
