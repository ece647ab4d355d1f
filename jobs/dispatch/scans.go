package dispatch

import "time"

// restPerWork is how many times as long as a scan took it then rests.
const restPerWork = 50

// A scanTimer spaces the scans of the backlog from its start. Beside an old snapshot, such as pg_dump's, they
// walk every delivery that has ended since, and at a fixed rate would take ever more of Postgres.
type scanTimer struct{ last time.Duration }

// gap returns the time until the next scan, given how long this one took.
func (p *scanTimer) gap(took, least, most time.Duration) time.Duration {
	// One slow scan may be a stall, which is just when leases are left behind.
	cost := min(took, p.last)
	p.last = took
	return min(max(restPerWork*cost, least), most)
}
