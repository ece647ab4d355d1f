// Gotour takes the tour that tests/clients/tour_test.go defines, with the Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"doorstep/sdk/doorstep"
	"doorstep/sdk/webhook"
)

type arrival struct {
	body   []byte
	header http.Header
}

func main() {
	ctx := context.Background()
	client := doorstep.NewClient(os.Getenv("DOORSTEP_URL"), os.Getenv("DOORSTEP_KEY"))
	app, addr := os.Getenv("TOUR_APP"), "127.0.0.1:"+os.Getenv("TOUR_PORT")
	arrivals := receive(ctx, addr)

	fmt.Println("org", must(client.CreateOrg(ctx, doorstep.NewOrg{ID: app})).ID)
	wanted := doorstep.NewEndpoint{URL: "http://" + addr + "/", EventTypes: []string{"invoice.*"}}
	endpoint := must(client.CreateEndpoint(ctx, app, wanted))
	fmt.Println("endpoint", endpoint.URL)

	paid := doorstep.NewEvent{Type: "invoice.paid", Data: []byte(`{"name":"Zoë"}`)}
	fmt.Println("published", must(client.Publish(ctx, app, paid)))
	verify(<-arrivals, endpoint.Secret)

	note := doorstep.NewEvent{Type: "note.added", Data: []byte("1")}
	keyed := note
	keyed.IdempotencyKey = "once"
	for range 2 {
		if accepted := must(client.PublishWithResult(ctx, app, keyed)); accepted.Repeat {
			fmt.Println("repeat", accepted.ID)
		} else {
			fmt.Println("new", accepted.ID)
		}
	}
	batch := must(client.PublishBatch(ctx, app, []doorstep.NewEvent{note, note, note}))
	fmt.Println("batch", strings.Join(batch, " "))
	var ids []string
	for event, err := range client.AllEvents(ctx, app, doorstep.ListEventsParams{Limit: 2}) {
		ids = append(ids, must(event, err).ID)
	}
	fmt.Println("events", strings.Join(ids, " "))

	_, err := client.Publish(ctx, app, doorstep.NewEvent{Type: "not a type", Data: note.Data})
	if refusal, ok := errors.AsType[*doorstep.Error](err); ok {
		fmt.Println("refused", refusal.Status, refusal.Code, refusal.Field)
	}

	check(client.DeleteEndpoint(ctx, app, endpoint.ID))
	fmt.Println("endpoints", len(must(client.ListEndpoints(ctx, app, doorstep.ListEndpointsParams{})).Data))
}

func receive(ctx context.Context, addr string) <-chan arrival {
	arrivals := make(chan arrival, 1)
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", addr))
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrivals <- arrival{must(io.ReadAll(r.Body)), r.Header}
	})
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { check(server.Serve(listener)) }()
	return arrivals
}

func verify(request arrival, secret string) {
	event := must(webhook.ParseEvent(request.body, request.header, secret))
	var data struct{ Name string }
	check(json.Unmarshal(event.Data, &data))
	fmt.Println("verified", event.ID, event.Type, data.Name)

	_, err := webhook.ParseEvent(request.body, request.header, "another secret")
	if rejection, ok := errors.AsType[*webhook.RejectionError](err); ok {
		fmt.Println("rejected", rejection.Reason)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
