package app

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode"

	"doorstep/sdk/webhook"
)

const (
	// devReceiverPath also marks the receiver's endpoint among those that the user has added.
	devReceiverPath = "/doorstep-dev-receiver"
	previewLength   = 300
)

// A devReceiver stands in for a customer's server: it verifies each webhook and prints it.
type devReceiver struct {
	url    string
	server *http.Server
}

func startDevReceiver(ctx context.Context, out io.Writer, secret string) (*devReceiver, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the built-in receiver: %w", err)
	}
	console := log.New(out, "", log.Ltime)
	verifier := webhook.Verifier{
		Secrets:  []string{secret},
		Bare:     true, // a format or a transform may make any body
		OnReject: func(_ *http.Request, err error) { console.Print(err) },
	}
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		Handler: verifier.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			event := webhook.EventFromContext(r.Context())
			if envelope := new(webhook.Event); json.Unmarshal(event.Data, envelope) == nil && envelope.ID == event.ID {
				event = envelope
			}
			console.Print(preview(fmt.Sprintf("webhook verified: %s %s %s", event.Type, event.ID, event.Data)))
			w.WriteHeader(http.StatusNoContent)
		})),
	}
	go server.Serve(listener) //nolint:errcheck // It returns only when closed.
	return &devReceiver{url: "http://" + listener.Addr().String() + devReceiverPath, server: server}, nil
}

func (r *devReceiver) close() { _ = r.server.Close() }

// preview makes text one short line that cannot steer a terminal.
func preview(text string) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > previewLength {
		line = append(line[:previewLength], '…')
	}
	for i, r := range line {
		if !unicode.IsPrint(r) {
			line[i] = unicode.ReplacementChar
		}
	}
	return string(line)
}
