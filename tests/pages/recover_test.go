package pages

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const day = 24 * time.Hour

// An outage is a customer, on the default schedule and ceilings, whose receiver is down.
type outage struct {
	t        *testing.T
	server   *h.Server
	app      *h.App
	receiver *h.Receiver
	endpoint h.Endpoint
}

func newOutage(t *testing.T, server *h.Server) *outage {
	o := &outage{t: t, server: server, app: server.NewApp(), receiver: h.NewDownReceiver(t)}
	o.endpoint = o.app.AddEndpoint(o.receiver.URL)
	return o
}

// awaitLull waits until no delivery is in flight or about to be.
func (o *outage) awaitLull() {
	o.t.Helper()
	h.Eventually(o.t, "every due attempt to have failed", func() bool {
		for _, row := range o.app.Rows("status=pending") {
			if reason := row.Deliveries[0].WaitingFor; reason != "retry" && reason != "endpoint_down" {
				return false
			}
		}
		return true
	})
}

func (o *outage) publish(n int) {
	o.app.PublishMany(n, "invoice.paid")
	o.awaitLull()
}

// pass lets time go by, in which each pending delivery is tried once at most.
func (o *outage) pass(times ...time.Duration) {
	for _, d := range times {
		o.server.Age(o.app, d)
		o.app.UpdateOrg(h.JSON{"paused": false}) // any change has a worker look now
		o.awaitLull()
	}
}

func (o *outage) path() string { return "/portal/apps/" + o.app.ID + "/endpoints/" + o.endpoint.ID }

func TestInABrowserACustomerGetsEverythingBackAfterAnOutage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		suffer               func(*outage)
		says, button, result string
	}{
		"two minutes": {
			says: "5 waiting. The oldest is from", button: "Recover them all", result: "5 of 5 delivered.",
			suffer: func(o *outage) {
				o.publish(5)
				o.pass(80*time.Second, 40*time.Second)
			},
		},
		"three days": {
			says: "40 waiting, 3 failed. The oldest is from", button: "Recover them all", result: "43 of 43 delivered.",
			suffer: func(o *outage) {
				o.publish(3)
				o.pass(time.Hour, time.Hour, time.Hour, 3*time.Hour, 7*time.Hour, 13*time.Hour, 46*time.Hour)
				o.publish(40)
				require.True(o.t, o.app.Endpoint(o.endpoint).Held)
			},
		},
		"six days": {
			says: "9 missed while it was off. The oldest is from", button: "Turn on and recover them all", result: "9 of 9 delivered.",
			suffer: func(o *outage) {
				o.publish(5)
				o.pass(4*day+12*time.Hour, 13*time.Hour)
				h.Eventually(o.t, "the health check", func() bool { return o.app.Endpoint(o.endpoint).Status == "auto_disabled" })
				o.publish(4)
				o.pass(23 * time.Hour)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOutage(t, h.Serve(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s"}))
			b := newBrowser(t, o.server.URL)
			b.open(portalLink(o.app))
			c.suffer(o)
			events := o.app.EventIDs("")

			b.open(o.path())
			b.sees(c.says)
			if *screenshots != "" {
				photograph(b, "outage of "+name)
			}
			o.receiver.Start()
			b.press(c.button)
			b.sees(c.result)
			assert.ElementsMatch(t, events, o.receiver.EventIDs())
			assert.NotContains(t, b.read("document.body.innerText"), "not reached this endpoint")
			if *screenshots != "" {
				photograph(b, "recovered from "+name)
			}
		})
	}
}

func TestASuccessfulTestOffersRecoveryWhoseProgressIsItsOwn(t *testing.T) {
	t.Parallel()
	o := newOutage(t, h.Shared(t))
	o.publish(2)
	o.receiver.Start()
	v := inPortal(t, o.server.URL, o.app)
	tested := v.get(o.path()).submit("/test").ok().says("The test was delivered", "now is the time", "2 events have not reached")
	recovering := tested.submit("/recover").ok().says("Recovery queued 2 deliveries").url.RequestURI()
	o.app.WaitSettled()

	o.receiver.Answer(h.Status(http.StatusBadGateway))
	o.publish(3)
	v.get(recovering).says("2 of 2 delivered.", "3 events have not reached")
}

func TestOnlyThoseWhoMayTurnAnEndpointOnAreOfferedTo(t *testing.T) {
	t.Parallel()
	o := newOutage(t, h.Shared(t))
	o.app.UpdateEndpoint(o.endpoint, h.JSON{"status": "disabled"})
	o.app.PublishMany(5001, "invoice.paid")
	support, path := signedIn(t, o.server.URL, o.server.NewKey("support")), "/dashboard/apps/"+o.app.ID+"/endpoints/"+o.endpoint.ID
	shown := support.get(path).says("More than 5,000 events have not reached", "5,000+ missed", "once an admin or the customer")
	assert.NotContains(t, shown.text(), "Turn on")
	support.do(http.MethodPost, path+"/recover", "turn_on=true").expect(http.StatusForbidden)
	assert.Equal(t, "disabled", o.app.Endpoint(o.endpoint).Status)
}
