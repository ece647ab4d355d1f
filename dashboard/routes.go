package dashboard

import (
	"slices"

	"doorstep/ops"
)

// anyone is the rule of a route that needs no session.
const anyone ops.Action = "anyone"

// A route is a page or a form's action, with its access rule.
type route struct {
	// at is the method, and the path within the site.
	at     string
	action ops.Action
	handle func(*visit) error
	// again shows the page that holds the form, when handle refuses what was sent.
	again func(*visit) error
}

// sharedRoutes are in the dashboard and the portal alike.
func sharedRoutes() []route {
	const (
		app      = " /apps/:app"
		event    = app + "/events/:event"
		endpoint = app + "/endpoints/:endpoint"
	)
	return []route{
		{"GET /enter", anyone, (*visit).followLink, nil},
		{"POST /sign-out", anyone, (*visit).signOut, nil},
		{"GET /catalogue", ops.ReadCatalogue, (*visit).catalogue, nil},

		{"GET" + app, ops.ReadApp, (*visit).appHome, nil},
		{"GET" + app + "/deliveries", ops.ReadApp, (*visit).deliveries, nil},
		{"GET" + event, ops.ReadApp, (*visit).event, nil},
		{"GET" + event + "/body", ops.ReadApp, (*visit).eventBody, nil},
		{"GET" + event + "/data", ops.ReadApp, (*visit).eventData, nil},
		{"POST" + event + "/retry", ops.Resend, (*visit).sendAgain, (*visit).event},
		{"POST" + event + "/skip", ops.Resend, (*visit).skipDelivery, (*visit).event},
		{"POST" + event + "/delete", ops.ChangeApp, (*visit).eraseEvent, nil},

		{"GET" + app + "/endpoints", ops.ReadApp, (*visit).endpoints, nil},
		{"GET" + app + "/endpoints/new", ops.ChangeEndpoints, (*visit).newEndpoint, nil},
		{"POST" + app + "/endpoints/new", ops.ChangeEndpoints, (*visit).createEndpoint, (*visit).newEndpoint},
		{"GET" + endpoint, ops.ReadApp, (*visit).endpoint, nil},
		{"GET" + endpoint + "/edit", ops.ChangeEndpoints, (*visit).editEndpoint, nil},
		{"POST" + endpoint + "/edit", ops.ChangeEndpoints, (*visit).updateEndpoint, (*visit).editEndpoint},
		{"POST" + endpoint + "/status", ops.ChangeEndpoints, (*visit).switchEndpoint, (*visit).endpoint},
		{"POST" + endpoint + "/rotate-secret", ops.ChangeEndpoints, (*visit).rotateSecret, (*visit).endpoint},
		{"POST" + endpoint + "/delete", ops.ChangeEndpoints, (*visit).deleteEndpoint, nil},
		{"POST" + endpoint + "/test", ops.Resend, (*visit).testEndpoint, (*visit).endpoint},
		{"POST" + endpoint + "/recover", ops.Resend, (*visit).recoverEndpoint, (*visit).endpoint},

		{"GET" + app + "/audit", ops.ReadHistory, (*visit).appHistory, nil},
		{"GET" + endpoint + "/audit", ops.ReadHistory, (*visit).endpointHistory, nil},

		{"GET" + app + "/feed-keys", ops.ChangeApp, (*visit).feedKeys, nil},
		{"POST" + app + "/feed-keys", ops.ChangeApp, (*visit).createFeedKey, (*visit).feedKeys},
		{"POST" + app + "/feed-keys/:key/delete", ops.ChangeApp, (*visit).deleteFeedKey, nil},
	}
}

func portalRoutes() []route {
	return slices.Concat(sharedRoutes(), []route{
		{"GET ", ops.ReadApp, (*visit).endpoints, nil},
		{"GET /verify", ops.ReadApp, (*visit).verifyGuide, nil},
	})
}

func dashboardRoutes() []route {
	return slices.Concat(sharedRoutes(), bulkRoutes(), []route{
		{"GET /sign-in", anyone, (*visit).signInForm, nil},
		{"POST /sign-in", anyone, (*visit).signIn, (*visit).signInForm},
		{"GET /sso", anyone, (*visit).startSSO, (*visit).signInForm},
		{"GET /sso/callback", anyone, (*visit).finishSSO, (*visit).signInForm},
		{"GET ", ops.ReadOrgs, (*visit).overview, nil},
		{"GET /deliveries", ops.ReadOrgs, (*visit).deliveries, nil},

		{"GET /orgs", ops.ReadOrgs, (*visit).orgs, nil},
		{"GET /new-org", ops.Administer, (*visit).newOrg, nil},
		{"POST /new-org", ops.Administer, (*visit).createOrg, (*visit).newOrg},
		{"GET /orgs/:org", ops.ReadOrgs, (*visit).org, nil},
		{"GET /orgs/:org/edit", ops.Administer, (*visit).editOrg, nil},
		{"POST /orgs/:org/edit", ops.Administer, (*visit).updateOrg, (*visit).editOrg},
		{"POST /orgs/:org/pause", ops.Administer, (*visit).pauseOrg, nil},
		{"POST /orgs/:org/resume", ops.Administer, (*visit).resumeOrg, nil},
		{"POST /orgs/:org/delete", ops.Administer, (*visit).deleteOrg, nil},
		{"POST /orgs/:org/apps", ops.Administer, (*visit).createApp, (*visit).org},
		{"GET /orgs/:org/keys", ops.Administer, (*visit).keys, nil},
		{"POST /orgs/:org/keys", ops.Administer, (*visit).createKey, (*visit).keys},

		{"GET /apps/:app/settings", ops.Administer, (*visit).appSettings, nil},
		{"POST /apps/:app/settings", ops.Administer, (*visit).updateApp, (*visit).appSettings},
		{"POST /apps/:app/delete", ops.Administer, (*visit).deleteApp, nil},
		{"POST /apps/:app/portal-links", ops.Administer, (*visit).createPortalLink, (*visit).appSettings},
		{"POST /apps/:app/portal-links/delete", ops.Administer, (*visit).revokePortalLinks, nil},

		{"GET /keys", ops.Administer, (*visit).keys, nil},
		{"POST /keys", ops.Administer, (*visit).createKey, (*visit).keys},
		{"POST /keys/:key/delete", ops.Administer, (*visit).deleteKey, nil},

		{"POST /pause", ops.Administer, (*visit).pauseAll, nil},
		{"POST /resume", ops.Administer, (*visit).resumeAll, nil},
		{"GET /usage", ops.Administer, (*visit).usage, (*visit).usage},
		{"GET /usage.csv", ops.Administer, (*visit).usageCSV, nil},
		{"GET /audit", ops.Administer, (*visit).auditLog, nil},

		{"GET /formats", ops.Administer, (*visit).formats, nil},
		{"GET /new-format", ops.Administer, (*visit).editFormat, nil},
		{"POST /new-format", ops.Administer, (*visit).saveFormat, (*visit).editFormat},
		{"GET /formats/:format", ops.Administer, (*visit).editFormat, nil},
		{"POST /formats/:format", ops.Administer, (*visit).saveFormat, (*visit).editFormat},
		{"POST /formats/:format/delete", ops.Administer, (*visit).deleteFormat, nil},

		{"GET /catalogue/edit", ops.Administer, (*visit).editEventType, nil},
		{"POST /catalogue/edit", ops.Administer, (*visit).putEventType, (*visit).editEventType},
		{"POST /catalogue/delete", ops.Administer, (*visit).deleteEventType, nil},
	})
}
