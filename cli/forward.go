package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpguts"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/sdk/doorstep"
	"doorstep/sdk/webhook"
)

const (
	// forwardTimeout is longer than a real delivery's, to leave time at a breakpoint.
	forwardTimeout = 2 * time.Minute
	refusedPause   = 250 * time.Millisecond
	shownResponse  = 200
)

var barePort = regexp.MustCompile(`^:?(\d+(?:/|$))`)

// A forwarder posts events to a local server as deliveries would come.
type forwarder struct {
	url, secret, prefix string
	formatName          string
	format              *models.Format
	announcement        string
	session             *session
	client              *http.Client
}

type forwarded struct {
	EventID    string  `json:"event_id"`
	Type       string  `json:"type"`
	OK         bool    `json:"ok"`
	StatusCode *int    `json:"status_code"`
	Error      *string `json:"error"`
	DurationMS int64   `json:"duration_ms"`
	Response   string  `json:"response,omitempty"`
}

func (f *forwarder) prepare(ctx context.Context, s *session, environment doorstep.Environment) (err error) {
	f.url = barePort.ReplaceAllString(f.url, "localhost:$1")
	if !strings.Contains(f.url, "://") {
		f.url = "http://" + f.url
	}
	if !isHTTP(f.url) {
		return Usagef("--forward must be a URL such as http://localhost:3000/hooks")
	}
	if f.prefix = strings.TrimSuffix(f.prefix, "-"); !httpguts.ValidHeaderFieldName(f.prefix) {
		return Usagef("--header-prefix must be letters, digits and hyphens, such as x-acme")
	}
	if f.format, err = s.findFormat(ctx, f.formatName, environment); err != nil {
		return err
	}
	if !f.format.AddsNothing() {
		s.note("Sending in the format %s.", f.format.Name)
	}
	if f.secret == "" {
		if f.secret, err = keptSecret(); err != nil {
			return fmt.Errorf("keep a secret: %w; give one with --secret", err)
		}
		f.announcement = "Verify with this secret, which stays the same on this machine: " + f.secret
	}
	f.session = s
	f.client = &http.Client{
		Timeout: forwardTimeout,
		// No proxy, and no connection kept to a server that restarts on every save.
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return nil
}

// forward posts an event and prints the result. While nothing listens, it says so once and keeps trying.
func (f *forwarder) forward(ctx context.Context, event doorstep.Event) error {
	for tries := 0; ; tries++ {
		result, err := f.post(ctx, event)
		refused := errors.Is(err, syscall.ECONNREFUSED)
		if ctx.Err() == nil && (!refused || tries == 0) {
			line := fmt.Sprintf("%s  %s  %s  %s in %d ms  %s", time.Now().Format(time.TimeOnly), event.ID, event.Type,
				describeAnswer(result.StatusCode, result.Error), result.DurationMS, result.Response)
			if err := f.session.result(result, "%s", strings.TrimSpace(line)); err != nil || !refused {
				return err
			}
			f.session.note("Waiting for the local server to start.")
		}
		if !bell.Sleep(ctx.Done(), refusedPause) {
			return ctx.Err()
		}
	}
}

func (f *forwarder) post(ctx context.Context, event doorstep.Event) (result forwarded, err error) {
	result, start := forwarded{EventID: event.ID, Type: event.Type}, time.Now()
	defer func() {
		result.DurationMS = time.Since(start).Milliseconds()
		if failure, ok := errors.AsType[*url.Error](err); ok {
			result.Error = new(failure.Err.Error())
		}
	}()
	req, err := f.request(ctx, event, start)
	if err != nil {
		return result, err
	}
	resp, err := f.client.Do(req)
	if err != nil {
		return result, err
	}
	defer resp.Body.Close()
	result.StatusCode, result.OK = &resp.StatusCode, resp.StatusCode/100 == 2
	if !result.OK {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, shownResponse)) // whatever came will do
		result.Response = strings.Join(strings.Fields(models.Readable(string(text))), " ")
	}
	return result, nil
}

func (f *forwarder) request(ctx context.Context, event doorstep.Event, at time.Time) (*http.Request, error) {
	target, err := url.Parse(f.url)
	if err != nil {
		return nil, err
	}
	password, _ := target.User.Password()
	message := webhook.Message{ID: event.ID, Type: event.Type, App: event.AppID, URL: f.url, Body: event.Body}
	if f.format.Body == models.DataBody {
		message.Body = event.Data
	}
	credentials := models.Credentials{Secrets: []string{f.secret}, Password: password}
	return models.NewRequestMaker(f.prefix).Make(ctx, models.Webhook{Message: message, Format: f.format, Credentials: credentials, At: at})
}
