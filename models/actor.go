package models

import (
	"net/netip"
	"slices"
	"strings"
)

// An ActorKind says how an actor is known.
type ActorKind string

// The kinds of actor.
const (
	ActorKey     ActorKind = "key"
	ActorPerson  ActorKind = "person"
	ActorPortal  ActorKind = "portal"
	ActorCommand ActorKind = "command"
	ActorSystem  ActorKind = "system"
	// ActorOperator is never stored. It is how customers see the operator's staff.
	ActorOperator ActorKind = "operator"
)

// An Actor is who made a change.
type Actor struct {
	Kind ActorKind `json:"kind" doc:"key, person for single sign-on, portal, command, or system for Doorstep itself. More may be added." example:"key"`
	ID   string    `json:"id" doc:"For a key, its id, or admin for DOORSTEP_ADMIN_KEY." example:"key_m5x4t6w2y7b3c5dzk3v7q2"`
	Name string    `json:"name" doc:"As it was at the time." example:"billing service"`
}

// The actors that have no record of their own.
var (
	AdminKeyActor = Actor{Kind: ActorKey, ID: "admin", Name: "DOORSTEP_ADMIN_KEY"}
	PortalActor   = Actor{Kind: ActorPortal, ID: "portal", Name: "Portal user"}
	DoorstepActor = Actor{Kind: ActorSystem, ID: "doorstep", Name: "Doorstep"}
)

// CommandActor stands for whoever ran one of the commands that use the database directly.
func CommandActor(command string) Actor {
	return Actor{Kind: ActorCommand, ID: command, Name: "doorstep " + command}
}

// Actor stands for the key's holder.
func (k *Key) Actor() Actor { return Actor{Kind: ActorKey, ID: k.ID, Name: k.Name} }

// An Author is an actor as one request showed them.
type Author struct {
	Actor
	// IP is empty if there was no request.
	IP         string
	IsCustomer bool
}

// Proxies are the networks whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

// Client returns the address that a request came from. It reads X-Forwarded-For from its end, and only as far as
// trusted proxies wrote it: the client can put anything at the start.
func (p Proxies) Client(peer netip.Addr, forwardedFor string) netip.Addr {
	client := peer.Unmap().WithZone("")
	for _, hop := range slices.Backward(strings.Split(forwardedFor, ",")) {
		earlier, ok := parseHop(strings.TrimSpace(hop))
		if !ok || !slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(client) }) {
			break
		}
		client = earlier.Unmap().WithZone("")
	}
	return client
}

// parseHop allows the port that some load balancers add.
func parseHop(hop string) (netip.Addr, bool) {
	if withPort, err := netip.ParseAddrPort(hop); err == nil {
		return withPort.Addr(), true
	}
	address, err := netip.ParseAddr(hop)
	return address, err == nil
}
