package models

import (
	"cmp"
	"reflect"
)

// An Effect is what a PUT, or a line of an import, did.
type Effect string

// The effects.
const (
	Created   Effect = "created"
	Changed   Effect = "changed"
	Unchanged Effect = "unchanged"
	Refused   Effect = "refused"
)

// A Put is what came of putting an endpoint.
type Put struct {
	// Endpoint is as it is to be stored.
	Endpoint *Endpoint
	Effect   Effect
	// SecretKept says that the endpoint keeps another secret than the one that was given.
	SecretKept bool
}

// Put makes the endpoint if stored is nil, and else a changed copy of it. That keeps its secret, and stays off if
// Doorstep turned it off, so that a repeat undoes nothing that happened since.
func (r EndpointRules) Put(stored *Endpoint, n NewEndpoint, target *Target) (put Put, err error) {
	if stored == nil {
		endpoint, err := r.New(n, target)
		return Put{Endpoint: endpoint, Effect: Created}, err
	}
	change := n.EndpointChange
	if change.Secret != nil {
		given, err := r.secretOrNew(change.Secret)
		if err != nil {
			return put, err
		}
		current, _ := r.Keyring.Open(stored.SealedFor, stored.SealedSecret) // one that does not open is another
		put.SecretKept = given != current
		change.Secret = nil
	}
	if change.Status == Active && stored.Status != Disabled {
		change.Status = "" // it would also end a streak of failures
	}
	put.Endpoint = new(*stored)
	if err := r.Apply(put.Endpoint, change, target); err != nil {
		return put, err
	}
	put.Effect = Changed
	if reflect.DeepEqual(put.Endpoint, stored) {
		put.Effect = Unchanged
	}
	return put, nil
}

// CheckPathID refuses the id in a PUT's path if it is not valid, or if the body gives another.
func CheckPathID(inPath, inBody string) error {
	if cmp.Or(inBody, inPath) != inPath {
		return Invalid("id", "differs from the id in the path; leave it out")
	}
	return checkID("id", inPath)
}
