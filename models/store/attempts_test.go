package store

import (
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/models"
)

// A deliveryMachine does to one delivery, in any order, all that processes can, and keeps what must come of it.
type deliveryMachine struct {
	store *Store
	scope Scope
	id    models.DeliveryID
	// leases are all that were ever taken: a frozen process can report on any of them, at any time, twice.
	leases []*models.Lease

	status                  string
	attempts, logged        int
	holder                  *models.Lease
	expired, early, outdone bool // the holder's lease ran out; a wait is not over; it was sent again under the holder
}

func deliveryKeepsToItsStates(t *rapid.T, s *Store) {
	ctx := t.Context()
	org := &models.Org{ID: models.NewID("org_"), AdminEmails: []string{}}
	require.NoError(t, s.CreateOrg(ctx, tester, org))
	app, err := s.App(ctx, org.ID)
	require.NoError(t, err)
	endpoint := &models.Endpoint{ID: models.NewID("ep_"), Environment: models.Live, Status: models.Active, EventTypes: []string{"*"}, HeaderNames: []string{}}
	endpoint.SealedEarlierSecrets = [][]byte{}
	endpoint.OverlapsUntil = []time.Time{}
	require.NoError(t, s.CreateEndpoint(ctx, tester, app, endpoint))
	receipts, _, err := s.Publish([]*Publication{NewPublication(app.ID, []models.NewEvent{{Type: "a", Environment: models.Live, Data: []byte("1")}})}, 0)
	require.NoError(t, err)

	m := &deliveryMachine{store: s, scope: Scope{App: app}, id: models.DeliveryID{Event: receipts[0].IDs[0], Endpoint: endpoint.PK}, status: "pending"}
	t.Repeat(map[string]func(*rapid.T){
		"lease": m.lease, "report": m.report, "pass time": m.passTime, "send again": m.sendAgain,
		"cancel": m.cancel, "": m.check,
	})
}

func (m *deliveryMachine) lease(t *rapid.T) {
	leases, err := m.store.Lease([]DueDelivery{{DeliveryID: m.id, Urgent: true}})
	require.NoError(t, err)
	require.Equal(t, m.status == "pending" && !m.early && (m.holder == nil || m.expired), leases[0] != nil, "leased")
	if leases[0] != nil {
		require.Equal(t, m.attempts+1, leases[0].Attempt)
		m.leases, m.holder, m.expired, m.outdone = append(m.leases, leases[0]), leases[0], false, false
	}
}

func (m *deliveryMachine) report(t *rapid.T) {
	if len(m.leases) == 0 {
		t.Skip()
	}
	report := &models.Report{
		Lease: m.leases[len(m.leases)-1-rapid.IntRange(0, min(len(m.leases)-1, 1)).Draw(t, "age")], At: time.Now(),
		Kind: rapid.SampledFrom([]models.ReportKind{models.ReportFailed, models.ReportDelivered, models.ReportFault, models.ReportUnused}).Draw(t, "kind"),
	}
	if report.Kind == models.ReportFault || (report.Kind == models.ReportFailed && report.Lease.Attempt < 2) {
		report.Wait = new(time.Hour)
	}
	_, err := m.store.Record([]*models.Report{report})
	require.NoError(t, err)
	if report.Lease != m.holder {
		return
	}
	m.holder = nil
	if report.Sent() {
		m.logged++
	}
	if m.status == "cancelled" && report.Sent() {
		m.attempts++
		if report.Kind == models.ReportDelivered {
			m.status = "delivered"
		}
		return
	}
	if m.outdone || m.status == "cancelled" {
		return
	}
	if m.early = report.Wait != nil; report.Sent() {
		if m.attempts++; !m.early {
			m.status = string(report.Kind)
		}
	}
}

func (m *deliveryMachine) passTime(t *rapid.T) {
	_, err := m.store.db.ExecContext(t.Context(), `UPDATE doorstep.backlog
		SET due_at = due_at - interval '2 hours', lease_until = lease_until - interval '2 hours' WHERE event_id = ?`, m.id.Event)
	require.NoError(t, err)
	_, err = m.store.db.ExecContext(t.Context(),
		"UPDATE doorstep.results SET lease_until = lease_until - interval '2 hours' WHERE event_id = ?", m.id.Event)
	require.NoError(t, err)
	m.expired, m.early = true, false
}

func (m *deliveryMachine) sendAgain(t *rapid.T) {
	_, err := m.store.Resend(t.Context(), tester, m.scope, m.id.Event.String(), nil)
	require.NoError(t, err)
	m.status, m.attempts, m.early, m.outdone = "pending", 0, false, true
}

func (m *deliveryMachine) cancel(t *rapid.T) {
	require.NoError(t, m.store.CancelEvent(t.Context(), tester, m.scope, m.id.Event.String()))
	if m.status != "delivered" {
		m.status = "cancelled"
	}
}

func (m *deliveryMachine) check(t *rapid.T) {
	mayBegin, err := m.store.StillPending(m.leases)
	require.NoError(t, err)
	for i, lease := range m.leases {
		require.Equal(t, lease == m.holder && m.status == "pending", mayBegin[i], "a late attempt may begin")
	}
	var statuses []string
	var attempts, logged int
	require.NoError(t, m.store.pools.Delivery.QueryRow(t.Context(), `
		SELECT array_agg(status), max(attempts), (SELECT count(attempt) FROM doorstep.log WHERE event_id = $1)
		FROM doorstep.deliveries WHERE event_id = $1`, uuidOf(m.id.Event)).Scan(&statuses, &attempts, &logged))
	require.Equal(t, []any{[]string{m.status}, m.attempts, m.logged}, []any{statuses, attempts, logged})
}
