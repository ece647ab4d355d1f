package models

import (
	"time"

	"github.com/uptrace/bun"
)

const (
	defaultLinkSeconds = 60 * 60
	maxLinkSeconds     = 30 * 24 * 60 * 60
)

// A Pass is a link that signs in, or a browser's session. Only its token's hash is stored.
// It stands for a key, for an app's customer, for a person, or for the operator's own key.
type Pass struct {
	bun.BaseModel `bun:"doorstep.passes,alias:p"`

	Hash         []byte `bun:",pk"`
	IsLink       bool
	KeyPK, AppPK *int64
	// ListedAs holds the entries of single sign-on's lists that let a person in. It is nil in any other pass.
	ListedAs []string `bun:",array,nullzero"`
	// AdminProof ties the pass to the operator's key, so that changing the key ends it.
	AdminProof []byte `bun:",nullzero"`
	ExpiresAt  time.Time
	// Actor is who the audit log names for what a session does. A link hands it on to its sessions.
	Actor Actor `bun:"embed:actor_"`

	Token string `bun:"-"`
	Role  Role   `bun:",scanonly"`
	AppID string `bun:",scanonly"`
}

// NewPortalLink describes a portal link to create.
type NewPortalLink struct {
	ExpiresInSeconds *int `json:"expires_in_seconds,omitempty" minimum:"1" maximum:"2592000" doc:"How long the link, and whoever it signs in, lasts; 3600 by default." example:"3600"`
}

// Life checks the description and returns how long the link lasts.
func (n NewPortalLink) Life() (time.Duration, error) {
	seconds := valueOr(n.ExpiresInSeconds, defaultLinkSeconds)
	return time.Duration(seconds) * time.Second, checkRange("expires_in_seconds", seconds, 1, maxLinkSeconds)
}

// A PortalLink signs in to the portal as an app's customer.
type PortalLink struct {
	URL       string    `json:"url" doc:"Whoever has it can use it, any number of times, until it expires." example:"https://webhooks.example.com/portal/enter?token=dsp_4hq7"`
	ExpiresAt time.Time `json:"expires_at"`
}
