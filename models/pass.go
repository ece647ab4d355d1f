package models

import (
	"time"

	"github.com/uptrace/bun"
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
	PortalOptions

	Token string `bun:"-"`
	Role  Role   `bun:",scanonly"`
	AppID string `bun:",scanonly"`
}
