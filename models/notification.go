package models

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/uptrace/bun"
)

// The kinds of notification.
const (
	EndpointFailing   = "endpoint.failing"
	EndpointDisabled  = "endpoint.disabled"
	EndpointRecovered = "endpoint.recovered"
	// CertificateExpiring is not a system event, as the others are.
	CertificateExpiring = "endpoint.certificate_expiring"
)

const noticeTime = "2 January 2006, 15:04 UTC"

// A Notification tells an organisation about the health of an endpoint. It never holds the URL, which can be a secret.
type Notification struct {
	bun.BaseModel `bun:"doorstep.notifications,alias:n" json:"-"`

	PK           int64         `bun:",pk" json:"-"`
	OrgPK        int64         `json:"-"`
	AppName      string        `json:"-"`
	FailingSince time.Time     `bun:",nullzero" json:"-"`
	Certificates []Certificate `bun:"type:jsonb" json:"-"`
	MailTo       []string      `bun:",array" json:"-"`
	MailAttempts int           `json:"-"`
	Kind         string        `json:"kind" enum:"endpoint.failing,endpoint.disabled,endpoint.recovered,endpoint.certificate_expiring"`
	Title        string        `bun:"-" json:"title" example:"A webhook is failing"`
	Body         string        `bun:"-" json:"body"`
	AppID        string        `json:"app_id"`
	Environment  Environment   `json:"environment" enum:"live,test"`
	EndpointID   string        `json:"endpoint_id"`
	CreatedAt    time.Time     `json:"created_at"`
}

// AfterScanRow words the notification: what happened and, after a blank line, what to do.
func (n *Notification) AfterScanRow(context.Context) error {
	app := n.AppID
	if n.AppName != n.AppID {
		app = fmt.Sprintf("%s (%s)", n.AppName, n.AppID)
	}
	endpoint := fmt.Sprintf("The webhook endpoint %s of the app %s, in the %s environment,", n.EndpointID, app, n.Environment)
	since := n.FailingSince.UTC().Format(noticeTime)
	switch n.Kind {
	case EndpointFailing:
		n.Title = "A webhook is failing"
		n.Body = endpoint + " has failed every attempt since " + since + ".\n\n" +
			"Read the errors in its delivery log, fix the receiver and send it a test. If it goes on failing, it will be turned off."
	case EndpointDisabled:
		n.Title = "A webhook was turned off"
		n.Body = endpoint + " was turned off, because it has failed every attempt since " + since + ". Events are still being stored.\n\n" +
			"Fix the receiver and turn the endpoint back on. Then use Recover to get what it missed."
	case EndpointRecovered:
		n.Title = "A webhook is working again"
		n.Body = endpoint + " has accepted a delivery.\n\n" +
			"Pending deliveries will be retried. Use Recover to get any that failed or were skipped meanwhile."
	case CertificateExpiring:
		n.Title = "A webhook's certificate is expiring"
		n.Body = endpoint + " uses " + describeEnds(n.Certificates) + ".\n\n" +
			"Give the endpoint a renewed certificate. Deliveries that rely on one that has expired will fail."
	}
	return nil
}

func describeEnds(certificates []Certificate) string {
	ends := make([]string, len(certificates))
	for i, c := range certificates {
		ends[i] = fmt.Sprintf("the certificate %s, with an expiry of %s", c.Name(), c.ExpiresAt.UTC().Format(noticeTime))
	}
	return strings.Join(ends, ", and ")
}
