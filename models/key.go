package models

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/uptrace/bun"
)

// A Role says what a key may do.
type Role string

// The roles of keys.
const (
	RoleAdmin       Role = "admin"
	RoleProvisioner Role = "provisioner"
	RolePublisher   Role = "publisher"
	RoleSupport     Role = "support"
	RoleCustomer    Role = "customer"
	RoleFeed        Role = "feed"
	RoleMetrics     Role = "metrics"
)

// A Maker says who made a key.
type Maker string

// The makers of keys. A customer makes them in the portal.
const (
	MadeByOperator Maker = "operator"
	MadeByCustomer Maker = "customer"
	// MadeByUnknown marks a key that is older than this record. It is guarded as the operator's.
	MadeByUnknown Maker = "unknown"
)

// A Key lets its holder call the API. Only its hash is stored.
type Key struct {
	bun.BaseModel `bun:"doorstep.keys,alias:k" json:"-"`

	PK          int64        `bun:",pk,autoincrement" json:"-"`
	Hash        []byte       `json:"-"`
	AppPK       *int64       `json:"-"`
	MadeBy      Maker        `json:"-"`
	ID          string       `json:"id"`
	Name        string       `json:"name"`
	Role        Role         `json:"role" enum:"admin,provisioner,publisher,support,customer,feed,metrics"`
	AppID       *string      `bun:",scanonly" json:"app_id"`
	Environment *Environment `json:"environment"`
	Token       string       `bun:"-" json:"key,omitempty" doc:"Shown once, when the key is created."`
	ExpiresAt   *time.Time   `json:"expires_at" doc:"When it stops working; null for never."`
	LastUsedAt  *time.Time   `json:"last_used_at" doc:"It may lag by a minute."`
	CreatedAt   time.Time    `bun:",nullzero,default:now()" json:"created_at"`
}

// Expired reports whether the key's time is over.
func (k *Key) Expired() bool { return k.ExpiresAt != nil && !time.Now().Before(*k.ExpiresAt) }

// NewKey describes a key to create.
type NewKey struct {
	Name        string      `json:"name,omitempty" maxLength:"255" example:"billing service"`
	Role        Role        `json:"role" enum:"admin,provisioner,publisher,support,customer,feed,metrics" example:"publisher"`
	AppID       string      `json:"app_id,omitempty" doc:"Required for customer and feed keys. It confines a publisher key."`
	Environment Environment `json:"environment,omitempty" enum:"live,test" doc:"Confines the key to one environment."`
	ExpiresAt   Moment      `json:"expires_at,omitzero" required:"false" format:"date-time" doc:"When it stops working, with its sessions and long polls; never by default."`
}

// Key checks the description and generates the key.
func (n NewKey) Key() (*Key, error) {
	switch n.Role {
	case RoleCustomer, RoleFeed:
		if n.AppID == "" {
			return nil, Invalid("app_id", "is required for a %s key", n.Role)
		}
	case RoleAdmin, RoleProvisioner, RoleMetrics, RoleSupport:
		if n.AppID != "" {
			return nil, Invalid("app_id", "cannot confine a key of the role %s; use a customer key", n.Role)
		}
		if n.Environment != "" && n.Role != RoleSupport {
			return nil, Invalid("environment", "cannot confine a key of the role %s", n.Role)
		}
	case RolePublisher:
	default:
		return nil, Invalid("role", "must be admin, provisioner, publisher, support, customer, feed or metrics")
	}
	key := &Key{ID: NewID("key_"), Name: n.Name, Role: n.Role, MadeBy: MadeByOperator, Token: NewToken("dsk_")}
	key.Hash = HashToken(key.Token)
	if n.Environment != "" {
		if err := n.Environment.Check(); err != nil {
			return nil, err
		}
		key.Environment = &n.Environment
	}
	if !n.ExpiresAt.IsZero() {
		key.ExpiresAt = new(n.ExpiresAt.Time().Truncate(time.Microsecond))
	}
	if key.Expired() {
		return nil, Invalid("expires_at", "must be in the future")
	}
	return key, CheckText("name", n.Name, maxNameLength)
}

// NewToken generates a credential with 200 random bits.
func NewToken(prefix string) string {
	return prefix + strings.ToLower((rand.Text() + rand.Text())[:40])
}

// HashToken returns the form in which a credential is stored. Tokens are random, so a fast hash is enough.
func HashToken(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}
