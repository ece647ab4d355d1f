package upgrade

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestDoctorChecksSecretsBeforeAnUpgrade(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		doctor := func(key string) string {
			program := h.Launch(t, h.Command{Args: []string{"doctor"}, Env: s.Env.With(h.Env{"DOORSTEP_ENCRYPTION_KEY": key})})
			program.ExitCode()
			return program.Output()
		}
		assert.Contains(t, doctor(encryptionKey), "opens every stored secret")
		assert.Contains(t, doctor(h.NewEncryptionKey()), "does not open the secrets")
	})
}

func TestPreviousSecretsMoveIntoTheList(t *testing.T) {
	t.Parallel()
	s := loadRelease(t, "testdata/0.1.0")
	// More than one piece of the backfill. The odd ones' overlaps are over.
	h.Exec(t, s.url, `
		INSERT INTO doorstep.endpoints (id, org_pk, app_pk, environment, url, event_types, description, header_names, status,
			sealed_previous_secret, previous_secret_until)
		SELECT 'many_' || n, org_pk, pk, 'live', '', '{}', '', '{}', 'active',
			convert_to('many_' || n, 'UTF8'), CASE WHEN n % 2 = 0 THEN '2200-01-01Z' ELSE now() END
		FROM doorstep.apps, generate_series(1, 2500) n WHERE id = 'acme'`)
	require.Zero(t, startMigrating(t, s.url).ExitCode())
	const count = "SELECT count(*) FROM doorstep.endpoints WHERE id LIKE 'many%' AND "
	assert.Equal(t, 1250, h.Query[int](t, s.url,
		count+"sealed_earlier_secrets = ARRAY[convert_to(id, 'UTF8')] AND overlaps_until = '{2200-01-01Z}'"))
	assert.Equal(t, 1250, h.Query[int](t, s.url, count+"sealed_earlier_secrets = '{}' AND overlaps_until = '{}'"))
}
