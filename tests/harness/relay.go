package harness

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A Product is a database that has the relay's doorstep.publish.
type Product struct {
	URL string
	t   testing.TB
}

// NewProduct runs `doorstep relay --install` on a database.
func NewProduct(t testing.TB, databaseURL string) *Product {
	t.Helper()
	product := &Product{URL: databaseURL, t: t}
	install := product.Relay(nil, "--install")
	require.Zero(t, install.ExitCode(), install.Output())
	return product
}

// Relay launches `doorstep relay` on the database, with the admin key unless env has another.
func (p *Product) Relay(env Env, args ...string) *Program {
	p.t.Helper()
	settings := Env{"DOORSTEP_RELAY_FROM": p.URL, "DOORSTEP_KEY": AdminKey}.With(env)
	return Launch(p.t, Command{Args: append([]string{"relay"}, args...), Env: settings})
}

// Count returns how many rows one of the relay's tables has.
func (p *Product) Count(table string) int {
	p.t.Helper()
	return Query[int](p.t, p.URL, "SELECT count(*) FROM doorstep."+table)
}

// WaitEmpty waits until no committed row is left in the outbox.
func (p *Product) WaitEmpty() {
	p.t.Helper()
	Eventually(p.t, "the outbox to be empty", func() bool { return p.Count("relay_outbox") == 0 })
}

// Feed reads the app's Events API to its end.
func (a *App) Feed() []Event {
	a.t.Helper()
	return List[Event](a.Client, "/events?limit=200")
}
