package webhook_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"doorstep/sdk/webhook"
)

const (
	secret   = "whsec_ZG9vcnN0ZXAtdGVzdC1rZXktMDEyMzQ1Njc4OWFiY2Q="
	imported = "an imported plain secret"
	data     = `{ "total": 12345678901234567890, "note": "<é>" }`
	body     = `{"id":"evt_1","type":"invoice.paid","timestamp":"2027-01-02T10:00:00.000Z","app_id":"acme","environment":"live","data":` + data + `}`
)

func signed(body string, at time.Time, secrets ...string) http.Header {
	header := http.Header{}
	webhook.Sign(header, webhook.DefaultHeaderPrefix, webhook.Message{ID: "evt_1", Type: "invoice.paid", Body: []byte(body)}, at, secrets...)
	return header
}

func with(header http.Header, name, value string) http.Header {
	header = header.Clone()
	header.Set(name, value)
	return header
}

func TestParseEventReturnsTheEventWithItsDataUntouched(t *testing.T) {
	t.Parallel()
	event, err := webhook.ParseEvent([]byte(body), signed(body, time.Now(), secret), secret)
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join([]string{event.ID, event.Type, event.Timestamp.Format(time.RFC3339), event.AppID, event.Environment, string(event.Data)}, "|")
	if want := "evt_1|invoice.paid|2027-01-02T10:00:00Z|acme|live|" + data; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVerifierGivesTheReason(t *testing.T) {
	t.Parallel()
	now := time.Unix(1_800_000_000, 0)
	good := signed(body, now, secret)
	for _, tc := range []struct {
		name, body string
		header     http.Header
		reason     webhook.Reason // empty if accepted
		detail     string
	}{
		{"the second secret", body, signed(body, now, imported), "", ""},
		{"the second signature", body, signed(body, now, "a secret unknown here", secret), "", ""},
		{"just young enough", body, signed(body, now.Add(-5*time.Minute), secret), "", ""},
		{"a clock a little behind", body, signed(body, now.Add(5*time.Minute), secret), "", ""},
		{"too old", body, signed(body, now.Add(-301*time.Second), secret), webhook.ReasonTooOld, "5m1s ago, 1s more"},
		{"from the future", body, signed(body, now.Add(301*time.Second), secret), webhook.ReasonFromFuture, "5m1s in the future"},
		{"no id", body, with(good, "Webhook-Id", ""), webhook.ReasonMissingHeader, "webhook-id"},
		{"no timestamp", body, with(good, "Webhook-Timestamp", ""), webhook.ReasonMissingHeader, "webhook-timestamp"},
		{"no signature", body, with(good, "Webhook-Signature", ""), webhook.ReasonMissingHeader, "webhook-signature"},
		{"a date for a timestamp", body, with(good, "Webhook-Timestamp", "today"), webhook.ReasonMalformedHeader, "seconds"},
		{"another timestamp", body, with(good, "Webhook-Timestamp", "1800000001"), webhook.ReasonWrongSignature, ""},
		{"another id", body, with(good, "Webhook-Id", "evt_2"), webhook.ReasonWrongSignature, ""},
		{"another secret", body, signed(body, now, "a secret unknown here"), webhook.ReasonWrongSignature, ""},
		{"the empty secret", body, signed(body, now, ""), webhook.ReasonWrongSignature, ""},
		{"an altered body", strings.Replace(body, "123", "999", 1), good, webhook.ReasonWrongSignature, ""},
		{"a consumed body", "", good, webhook.ReasonParsedBody, "raw bytes"},
		{"sorted keys", `{"app_id":"acme","id":"evt_1"}`, good, webhook.ReasonParsedBody, "raw bytes"},
		{"a compacted body", strings.ReplaceAll(body, " ", ""), with(good, "Content-Length", "999"), webhook.ReasonParsedBody, ""},
		{"not an event", "null", signed("null", now, secret), webhook.ReasonMalformedBody, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			verifier := webhook.Verifier{Secrets: []string{"", secret, imported}, Now: func() time.Time { return now }}
			_, err := verifier.ParseEvent([]byte(tc.body), tc.header)
			rejection := &webhook.RejectionError{}
			if err != nil && !errors.As(err, &rejection) {
				t.Fatal(err)
			}
			if rejection.Reason != tc.reason || !strings.Contains(rejection.Detail, tc.detail) {
				t.Errorf("got %q (%s), want %q (%s)", rejection.Reason, rejection.Detail, tc.reason, tc.detail)
			}
		})
	}
}

func TestKeyIsTheSameWithoutPadding(t *testing.T) {
	t.Parallel()
	for secret, want := range map[string]string{
		"whsec_a2V5cw==": "keys", "whsec_a2V5cw": "keys", "whsec_a2V5cw \n": "keys",
		"whsec_a2V5ZWQ=": "keyed", "whsec_a2V5ZWQ": "keyed",
		// These are not base64.
		"whsec_a2V5c": "whsec_a2V5c", "whsec_a2V5cw=": "whsec_a2V5cw=", "whsec_a-b_": "whsec_a-b_", "a2V5cw": "a2V5cw",
	} {
		if key, encoded := webhook.Key(secret); string(key) != want || encoded != (secret != want) {
			t.Errorf("the key of %q is %q (encoded: %t), want %q", secret, key, encoded, want)
		}
	}
}

func TestMiddleware(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, secret, body string
		status             int
		answer             string
	}{
		{"authentic", secret, body, http.StatusOK, "evt_1 " + body},
		{"wrong secret", imported, body, http.StatusBadRequest, "no signature matches"},
		{"too large", secret, strings.Repeat(" ", 3<<20), http.StatusRequestEntityTooLarge, "the body is over"},
		{"no secret", webhook.SecretPrefix, body, http.StatusInternalServerError, webhook.ErrNoSecret.Error()},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			var reported error
			verifier := webhook.Verifier{Secrets: []string{tc.secret}, OnReject: func(_ *http.Request, err error) { reported = err }}
			handler := verifier.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, err := io.Copy(w, io.MultiReader(strings.NewReader(webhook.EventFromContext(r.Context()).ID+" "), r.Body)); err != nil {
					t.Error(err)
				}
			}))
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/hooks", strings.NewReader(tc.body))
			request.Header = signed(tc.body, time.Now(), secret)
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, request)

			if response.Code != tc.status || !strings.Contains(response.Body.String(), tc.answer) {
				t.Errorf("got %d %s, want %d %s", response.Code, response.Body, tc.status, tc.answer)
			}
			if (reported == nil) != (tc.status == http.StatusOK) {
				t.Errorf("reported %v with status %d", reported, tc.status)
			}
		})
	}
}

func TestBareVerifierTakesTheDataAlone(t *testing.T) {
	t.Parallel()
	const data = `{"object": "event", "id": "evt_1"}`
	header := signed(data, time.Now(), secret)
	event, err := webhook.Verifier{Secrets: []string{secret}, Bare: true}.ParseEvent([]byte(data), header)
	if err != nil || event.ID != "evt_1" || string(event.Data) != data {
		t.Errorf("got %+v and %v", event, err)
	}
	_, err = webhook.Verifier{Secrets: []string{imported}, Bare: true}.ParseEvent([]byte(data), header)
	if rejection := new(webhook.RejectionError); !errors.As(err, &rejection) || rejection.Reason != webhook.ReasonWrongSignature {
		t.Errorf("with another secret: %v", err)
	}
}
