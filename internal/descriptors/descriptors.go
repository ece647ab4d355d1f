// Package descriptors shares out the files that a process may have open, so that no use can take another's.
package descriptors

import "syscall"

const (
	// own is kept for Postgres, Redis, mail and files.
	own = 128
	// Enough is the limit from which attempts have all that they can use.
	Enough = 12_000

	mostAttempts = 4096
	// fewest keeps a process working, if badly, under a limit too low to share out.
	fewest = 8
)

// Shares are how many connections each use may have.
type Shares struct {
	// Limit is the process's own.
	Limit int
	// Clients are connections to Doorstep.
	Clients int
	// Attempts are those in flight, and Idle the connections to receivers that are kept between attempts.
	Attempts, Idle int
}

// Share divides the process's limit, which Go has raised as far as it may.
func Share() Shares {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for an unknown resource
	return divide(int(min(limit.Cur, 1<<20)))
}

func divide(limit int) Shares {
	spare := limit - own
	attempts := max(min(spare*3/8, mostAttempts), fewest)
	idle := max(min(spare/4, 2*mostAttempts), fewest)
	return Shares{Limit: limit, Clients: max(spare-attempts-idle, fewest), Attempts: attempts, Idle: idle}
}
