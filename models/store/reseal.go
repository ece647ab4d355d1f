package store

import (
	"context"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// resealPiece is small because recording an attempt can wait for its endpoint's lock.
const resealPiece = 100

// A Resealing is what came of encrypting endpoints again.
type Resealing struct {
	Changed, Current int
	// Undecryptable names the endpoints that no key opens. They are left as they were.
	Undecryptable []string
}

// Reseal encrypts every endpoint's secrets under the keyring's first key. It can run beside the
// servers, and be interrupted and run again.
func (s *Store) Reseal(ctx context.Context, by models.Author, keyring *models.Keyring) (total Resealing, err error) {
	for after := int64(0); ; {
		var endpoints []*models.Endpoint
		var done Resealing
		err := s.change(ctx, by, func(tx *changeTx) error {
			err := tx.NewSelect().Model(&endpoints).Where("pk > ? AND deleted_at IS NULL", after).
				Order("pk").Limit(resealPiece).For("NO KEY UPDATE").Scan(ctx)
			if err == nil {
				done, err = reseal(ctx, tx.Tx, keyring, endpoints)
			}
			if tx.mayBeEmpty = done.Changed == 0; done.Changed > 0 {
				tx.record(models.Change{Action: models.SecretsReencrypted, Target: "endpoints"})
			}
			return err
		})
		if err != nil || len(endpoints) == 0 {
			return total, err
		}
		total = Resealing{total.Changed + done.Changed, total.Current + done.Current, append(total.Undecryptable, done.Undecryptable...)}
		after = endpoints[len(endpoints)-1].PK
	}
}

func reseal(ctx context.Context, tx bun.Tx, keyring *models.Keyring, endpoints []*models.Endpoint) (done Resealing, err error) {
	for _, e := range endpoints {
		switch changed, err := keyring.Reseal(e.SealedFor, &e.Sealed); {
		case err != nil:
			name := models.EndpointName{ID: e.ID}
			if err := tx.NewRaw("SELECT id FROM doorstep.apps WHERE pk = ?", e.AppPK).Scan(ctx, &name.App); err != nil {
				return done, err
			}
			done.Undecryptable = append(done.Undecryptable, name.String())
		case !changed:
			done.Current++
		default:
			done.Changed++
			// The times go with the secrets, since reading the endpoint left out those whose overlap is over.
			update := tx.NewUpdate().Model(e).
				Column("sealed_password", "sealed_headers", "sealed_secret", "sealed_earlier_secrets", "overlaps_until").
				Column("sealed_oauth2", "sealed_tls")
			if _, err := update.WherePK().Exec(ctx); err != nil {
				return done, err
			}
		}
	}
	return done, nil
}
