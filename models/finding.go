package models

import "fmt"

// A Severity says what a Finding means for a server.
type Severity string

// The severities, mildest first.
const (
	// Fine needs nothing done.
	Fine Severity = "ok"
	// Warning leaves everything working, at some risk.
	Warning Severity = "warning"
	// Failure keeps some part from working. A server starts, and that part waits until it is mended.
	Failure Severity = "failure"
	// Fatal keeps a server from starting.
	Fatal Severity = "fatal"
)

// A Finding is the result of one check of what Doorstep runs on. It holds no secret.
type Finding struct {
	// Check names what was looked at, such as "Redis version".
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	// Detail is what was found, and Advice what to do about it.
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"`
}

// Found returns a finding that needs nothing done.
func Found(check, format string, args ...any) Finding {
	return Finding{Check: check, Severity: Fine, Detail: fmt.Sprintf(format, args...)}
}

// Needs returns the finding as one that something should be done about.
func (f Finding) Needs(severity Severity, advice string, args ...any) Finding {
	f.Severity = severity
	f.Advice = fmt.Sprintf(advice, args...)
	return f
}

// String gives the finding as one line.
func (f Finding) String() string {
	if f.Advice == "" {
		return f.Check + ": " + f.Detail
	}
	return f.Check + ": " + f.Detail + "; " + f.Advice
}
