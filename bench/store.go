package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"doorstep/bench/rig"
)

const (
	rareType    = "rare.event"
	rareEvents  = 5
	pageSamples = 21
	listPath    = "/webhook/deliveries"
	feedPath    = "/events"
)

// A pageTiming is the median time of one request, in the small store and in the full one.
type pageTiming struct {
	Scenario string  `json:"scenario"`
	Page     string  `json:"page"`
	Rows     int     `json:"rows"`
	Small    float64 `json:"small_store_ms"`
	Full     float64 `json:"full_store_ms"`
	Ratio    float64 `json:"ratio"`
	path     string
}

// runStore times pages of one app with a hundredth of the events stored and with all, then times their deletion.
func runStore(ctx context.Context, w workload) error {
	w.endpoints, w.workers = 1, 0
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		pages, err := t.seedStore(ctx)
		if err != nil {
			return err
		}
		if _, err := t.growStore(ctx, t.size/100); err != nil {
			return err
		}
		for i := range pages {
			if pages[i].Small, _, err = t.timePage(ctx, pages[i].path); err != nil {
				return err
			}
		}
		publishedPerS, err := t.growStore(ctx, t.size-t.size/100)
		if err != nil {
			return err
		}
		for _, page := range pages {
			if page.Full, page.Rows, err = t.timePage(ctx, page.path); err != nil {
				return err
			}
			page.Ratio = ratio(page.Full, page.Small)
			if err := printResult(page); err != nil {
				return err
			}
		}
		return t.timeRetention(ctx, publishedPerS)
	})
}

// seedStore creates the app with a few events unlike the rest, and lists the pages to time. Those events are
// the oldest, so a filter that scans from the newest meets them last.
func (t *trial) seedStore(ctx context.Context) ([]pageTiming, error) {
	if err := t.driver.addOrg(ctx, 0); err != nil {
		return nil, err
	}
	// With no retries, each rare event fails at once.
	if err := t.client.call(ctx, http.MethodPatch, orgPath(0), []byte(`{"retry":{"delays_seconds":[]}}`), nil); err != nil {
		return nil, err
	}
	t.receiver.setFault(down)
	common, err := t.doorstep.addFilteredEndpoint(ctx, 0, t.receiver.url(0, false), rig.EventType)
	if err != nil {
		return nil, err
	}
	rare, err := t.doorstep.addFilteredEndpoint(ctx, 0, t.receiver.url(1, true), rareType)
	if err != nil {
		return nil, err
	}
	for _, fields := range []string{`"tags":["rare"],`, `"environment":"test",`} {
		if err := t.fill(ctx, t.stream(t.doorstep.publishing(rareType, fields), only(0)), rareEvents); err != nil {
			return nil, err
		}
	}
	afterRare := url.QueryEscape(time.Now().Format(time.RFC3339Nano))
	future := url.QueryEscape(time.Now().AddDate(1, 0, 0).Format(time.RFC3339))

	var pages []pageTiming
	for _, page := range [][2]string{
		{"list", listPath},
		{"list, status of most", listPath + "?status=delivered"},
		{"list, status failed", listPath + "?status=failed"},
		{"list, status pending", listPath + "?status=pending"},
		{"list, status skipped", listPath + "?status=skipped"},
		{"list, environment of most", listPath + "?environment=live"},
		{"list, rare environment", listPath + "?environment=test"},
		{"list, type of most", listPath + "?type=" + rig.EventType},
		{"list, rare type", listPath + "?type=" + rareType},
		{"list, endpoint of most", listPath + "?endpoint_id=" + common},
		{"list, rare endpoint", listPath + "?endpoint_id=" + rare},
		{"list, endpoint of most and status failed", listPath + "?status=failed&endpoint_id=" + common},
		{"list, rare endpoint and status of most", listPath + "?status=delivered&endpoint_id=" + rare},
		{"list, tag of most", listPath + "?tag=common"},
		{"list, rare tag", listPath + "?tag=rare"},
		{"list, since the start", listPath + "?since=" + afterRare},
		{"list, until the start", listPath + "?until=" + afterRare},
		{"feed", feedPath},
		{"feed, rare type", feedPath + "?type=" + rareType},
		{"feed, rare environment", feedPath + "?environment=test"},
		{"feed, since after the end", feedPath + "?since=" + future},
	} {
		pages = append(pages, pageTiming{Scenario: t.name, Page: page[0], path: appPath(0) + page[1]})
	}
	others, err := t.otherPages(ctx)
	if err != nil {
		return nil, err
	}
	return append(pages, others...), t.ready(ctx)
}

// otherPages lists what is not a list of events, and so should not notice how many there are.
func (t *trial) otherPages(ctx context.Context) (pages []pageTiming, err error) {
	var event struct {
		ID string `json:"id"`
	}
	if err := t.client.call(ctx, http.MethodPost, appPath(0)+"/events", t.doorstep.publishing(rareType, "").event(0), &event); err != nil {
		return nil, err
	}
	if err := t.client.call(ctx, http.MethodPost, "/v1/keys", []byte(`{"name":"bench","role":"publisher"}`), nil); err != nil {
		return nil, err
	}
	for _, page := range [][2]string{
		{"organisations", "/v1/orgs"},
		{"one organisation", orgPath(0)},
		{"apps", orgPath(0) + "/apps"},
		{"notifications", orgPath(0) + "/notifications"},
		{"endpoints", appPath(0) + "/webhook-endpoints"},
		{"keys", "/v1/keys"},
		{"event types", "/v1/event-types"},
		{"one event", appPath(0) + "/webhook/events/" + event.ID},
	} {
		pages = append(pages, pageTiming{Scenario: t.name, Page: page[0], path: page[1]})
	}
	return pages, nil
}

// growStore adds n events, waits until they are delivered, and returns how many were accepted a second.
func (t *trial) growStore(ctx context.Context, n int) (perSecond float64, err error) {
	events, start := t.stream(t.doorstep.publishing(rig.EventType, `"tags":["common"],`), only(0)), time.Now()
	if err := t.fill(ctx, events, n); err != nil {
		return 0, err
	}
	if err := t.collect(ctx, events).check(); err != nil {
		return 0, err
	}
	t.settleDown(ctx)
	return ratio(float64(n), events.last.Sub(start).Seconds()), nil
}

func (t *trial) timePage(ctx context.Context, path string) (ms float64, rows int, err error) {
	if rows, err = t.countRows(ctx, path); err != nil { // also warms the caches
		return 0, 0, err
	}
	samples := make([]float64, pageSamples)
	for i := range samples {
		start := time.Now()
		if err := t.client.call(ctx, http.MethodGet, path, nil, nil); err != nil {
			return 0, 0, err
		}
		samples[i] = milliseconds(time.Since(start))
	}
	return median(samples), rows, nil
}

func (t *trial) countRows(ctx context.Context, path string) (int, error) {
	var page struct {
		Data []json.RawMessage `json:"data"`
	}
	err := t.client.call(ctx, http.MethodGet, path, nil, &page)
	return len(page.Data), err
}

// timeRetention restarts the server so that every event has expired, and waits until the list is empty.
func (t *trial) timeRetention(ctx context.Context, publishedPerS float64) error {
	start, err := t.restart(ctx, "DOORSTEP_RETENTION=1s", "DOORSTEP_HEALTH_INTERVAL=1s")
	if err != nil {
		return err
	}
	if !await(ctx, start.Add(t.wait), 250*time.Millisecond, func() bool {
		var rows int
		rows, err = t.countRows(ctx, appPath(0)+listPath+"?limit=1")
		return err != nil || rows == 0
	}) || err != nil {
		return errors.Join(fmt.Errorf("retention had not emptied the store after %s", time.Since(start).Round(time.Second)), err)
	}
	deletedPerS := ratio(float64(t.size), time.Since(start).Seconds())
	return printResult(struct {
		Scenario  string  `json:"scenario"`
		Events    int     `json:"events"`
		Published float64 `json:"published_in_batches_per_s"`
		Deleted   float64 `json:"deleted_per_s"`
		Ratio     float64 `json:"ratio"`
	}{t.name, t.size, publishedPerS, deletedPerS, ratio(deletedPerS, publishedPerS)})
}
