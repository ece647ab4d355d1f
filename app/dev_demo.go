package app

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/oapi-codegen/nullable"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/ops"
)

const demoPace = 250 * time.Millisecond

var devActor = models.CommandActor("dev")

var demoAdmin = ops.Caller{Role: models.RoleAdmin, Actor: devActor}

// A demoOrg is a made-up customer. Its receivers are named by how they behave.
type demoOrg struct {
	id, name  string
	receivers []string
	perMinute int
	// share is the part of the ticks on which it gets an event.
	share float64
}

var demoOrgs = []demoOrg{
	{id: "demo-acme", name: "Acme Ltd", receivers: []string{"healthy", "flaky"}, perMinute: 600, share: 0.7},
	{id: "demo-globex", name: "Globex", receivers: []string{"slow"}, perMinute: 30, share: 0.125},
	{id: "demo-initech", name: "Initech", receivers: []string{"down"}, perMinute: 240, share: 0.06},
}

var demoTypes = []struct{ name, about string }{
	{"invoice.created", "An invoice was drawn up."},
	{"invoice.paid", "An invoice was paid in full."},
	{"invoice.overdue", "An invoice passed its due date unpaid."},
}

// roll returns a number below n. Nothing in a demo needs to be unpredictable.
func roll(n int) int { return rand.IntN(n) } //nolint:gosec // see above

func demoReceivers() http.Handler {
	answer := func(delay func() time.Duration, failsInTen int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if bell.Sleep(r.Context().Done(), delay()) && roll(10) < failsInTen {
				http.Error(w, `{"error":"the database is not answering"}`, http.StatusServiceUnavailable)
			}
		}
	}
	between := func(low, high int) func() time.Duration {
		return func() time.Duration { return time.Duration(low+roll(high-low)) * time.Millisecond }
	}
	mux := http.NewServeMux()
	mux.Handle("/healthy", answer(between(15, 80), 0))
	mux.Handle("/flaky", answer(between(40, 300), 3))
	mux.Handle("/slow", answer(between(1500, 6000), 0))
	mux.HandleFunc("/down", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	return mux
}

// startDemo sets up the made-up customers, and publishes to them until the server stops.
func (s *Server) startDemo(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	receivers := &http.Server{Handler: demoReceivers(), ReadHeaderTimeout: time.Minute}
	go receivers.Serve(listener) //nolint:errcheck // It returns only when closed.
	s.supporters.start(func(ctx context.Context) {
		<-ctx.Done()
		_ = receivers.Close()
	})
	for _, t := range demoTypes {
		if _, err := s.service.PutEventType(ctx, demoAdmin, t.name, models.EventTypeInfo{Description: t.about, Example: demoInvoice(4711)}); err != nil {
			return err
		}
	}
	for _, org := range demoOrgs {
		if err := org.setUp(ctx, s.service, "http://"+listener.Addr().String()); err != nil {
			return err
		}
	}
	s.workers.start(s.publishDemo)
	return nil
}

// setUp creates what is missing, and points the endpoints of an earlier run at this run's receivers.
func (o demoOrg) setUp(ctx context.Context, service *ops.Service, base string) error {
	_, err := service.Org(ctx, demoAdmin, o.id)
	if models.IsNotFound(err) {
		_, err = service.CreateOrg(ctx, demoAdmin, models.NewOrg{
			ID: o.id, Name: &o.name, Retry: &models.Retry{Preset: "brief"},
			Limits: &models.LimitsChange{PerMinute: nullable.NewNullableWithValue(o.perMinute)},
		})
	}
	if err != nil {
		return err
	}
	existing, err := service.Endpoints(ctx, demoAdmin, o.id, "", models.PageRequest{Limit: models.MaxPageSize})
	if models.IsNotFound(err) {
		return nil // the user has deleted the app
	}
	for _, receiver := range o.receivers {
		if err != nil {
			return err
		}
		change := models.EndpointChange{URL: new(base + "/" + receiver), Description: new("A built-in receiver that is " + receiver)}
		if i := slices.IndexFunc(existing.Data, func(e *models.Endpoint) bool { return e.Description == *change.Description }); i >= 0 {
			_, err = service.UpdateEndpoint(ctx, demoAdmin, o.id, existing.Data[i].ID, change)
		} else {
			_, err = service.CreateEndpoint(ctx, demoAdmin, o.id, models.NewEndpoint{EndpointChange: change}, "")
		}
	}
	return err
}

func (s *Server) publishDemo(ctx context.Context) {
	for invoice := 1000; bell.Sleep(ctx.Done(), demoPace); {
		for _, org := range demoOrgs {
			if float64(roll(1000)) >= 1000*org.share {
				continue
			}
			invoice++
			_, err := s.service.Publish(ctx, demoAdmin, org.id, models.NewEvent{
				Type: demoTypes[roll(len(demoTypes))].name, Data: demoInvoice(invoice), Tags: []string{fmt.Sprint("invoice:", invoice)},
			})
			if err != nil && !models.IsNotFound(err) && ctx.Err() == nil {
				s.engine.Observers.Complain("publish a demo event", err)
			}
		}
	}
}

func demoInvoice(number int) jsontext.Value {
	seats := 1 + number%7
	return fmt.Appendf(nil, `{"id":"in_%d","currency":"eur","total":%d,"lines":[{"item":"seat","quantity":%d,"price":1900}]}`, number, 1900*seats, seats)
}
