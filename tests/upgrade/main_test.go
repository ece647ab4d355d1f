// Package upgrade checks that what a release stored opens whole in this one, that migrating holds up no one
// and survives a crash, and that the manual's backup can be restored. testdata has a database of each release.
package upgrade

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more run at once than there are cores. -parallel overrides it.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	h.Main(m)
}

// What all the stored databases have in common.
const (
	encryptionKey = "dXBncmFkZS10ZXN0cy1vbmx5LTMyLWJ5dGVzLWtleSE="
	productRole   = "stored_product"
	// storedReceiver stands for the receiver's address, which differs from run to run.
	storedReceiver = "receiver.invalid:1"
)

// settings keep the stored events however old they become.
var settings = h.Env{"DOORSTEP_ENCRYPTION_KEY": encryptionKey, "DOORSTEP_RETENTION": "876000h"}

// notes are what a release said while it wrote its database.
type notes struct {
	// Answers has the body of each GET, by its path.
	Answers map[string]json.RawMessage `json:"answers"`
	// Names has ids, keys, secrets, links and cursors, by what they are.
	Names map[string]string `json:"names"`
}

// A stored is a release's database, loaded and not yet upgraded.
type stored struct {
	*h.Deployment
	notes
	url      string
	receiver *h.Receiver
}

// eachRelease runs a test on a copy of each release's database.
func eachRelease(t *testing.T, test func(*testing.T, *stored)) {
	t.Helper()
	t.Parallel()
	folders, err := filepath.Glob("testdata/*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			test(t, loadRelease(t, folder))
		})
	}
}

var roleMade sync.Once

func makeProductRole(t *testing.T, databaseURL string) {
	t.Helper()
	roleMade.Do(func() { h.Exec(t, databaseURL, "CREATE ROLE "+productRole) })
}

func loadRelease(t *testing.T, folder string) *stored {
	t.Helper()
	s := &stored{Deployment: h.NewDeployment(t, settings), receiver: h.NewReceiver(t)}
	s.url = s.Env["DATABASE_URL"]
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		return []byte(strings.ReplaceAll(string(text), storedReceiver, strings.TrimPrefix(s.receiver.URL, "http://")))
	}
	require.NoError(t, json.Unmarshal(read("notes.json"), &s.notes))
	path := filepath.Join(t.TempDir(), "database.sql")
	require.NoError(t, os.WriteFile(path, read("database.sql"), 0o600))
	makeProductRole(t, s.url)
	h.RunPostgresProgram(t, "psql", "--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file="+path, s.url)
	return s
}

// restrictions are the lines with which pg_dump guards psql. They differ in every dump, and an older psql refuses them.
var restrictions = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`)

func dump(t *testing.T, databaseURL string, options ...string) string {
	t.Helper()
	return restrictions.ReplaceAllString(h.RunPostgresProgram(t, "pg_dump", append(options, "--no-owner", databaseURL)...), "")
}

func startMigrating(t *testing.T, databaseURL string) *h.Program {
	t.Helper()
	return h.Launch(t, h.Command{Args: []string{"migrate"}, Env: h.Env{"DATABASE_URL": databaseURL}})
}

const grants = "GRANT USAGE ON SCHEMA doorstep TO " + productRole + "; GRANT EXECUTE ON FUNCTION doorstep.publish TO " + productRole

// requireFreshSchema requires the schema that a new installation has, once the product has been given its grants.
func requireFreshSchema(t *testing.T, databaseURL string) {
	t.Helper()
	fresh := h.NewDatabase(t, "")
	require.Zero(t, startMigrating(t, fresh).ExitCode())
	h.Exec(t, fresh, grants)
	require.Equal(t, dump(t, fresh, "--schema-only", "--schema=doorstep"), dump(t, databaseURL, "--schema-only", "--schema=doorstep"))
	require.Zero(t, h.Query[int](t, databaseURL, "SELECT count(*) FROM pg_index WHERE NOT indisvalid"), "pg_dump leaves these out")
}
