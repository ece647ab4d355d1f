package models

// A Chore is a kind of background work that sends no webhook.
type Chore string

// The chores.
const (
	ChoreHealth      Chore = "health"
	ChoreRetention   Chore = "retention"
	ChoreTidyQueues  Chore = "tidy-queues"
	ChorePurge       Chore = "purge"
	ChoreBulk        Chore = "bulk"
	ChoreMail        Chore = "mail"
	ChoreRollups     Chore = "rollups"
	ChoreTidyRollups Chore = "tidy-rollups"
	ChoreUsage       Chore = "usage"
	ChoreSweep       Chore = "sweep"
	ChoreOutbox      Chore = "outbox"
)

// Chores lists them all.
var Chores = []Chore{
	ChoreHealth, ChoreRetention, ChoreTidyQueues, ChorePurge, ChoreBulk, ChoreMail,
	ChoreRollups, ChoreTidyRollups, ChoreUsage, ChoreSweep, ChoreOutbox,
}
