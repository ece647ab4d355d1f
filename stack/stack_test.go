package stack_test

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
)

func TestPostgresKeepsItsDataThroughACrashUnderAPrivateDirectory(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	home := filepath.Join(t.TempDir(), "a private home")
	require.NoError(t, os.Mkdir(home, 0o700))
	opts := stack.PostgresOptions{Dir: filepath.Join(home, "postgres"), Settings: map[string]string{"work_mem": "7MB"}}

	first, err := stack.StartPostgres(ctx, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, first.Stop()) })
	conn, err := pgx.Connect(ctx, first.URL("postgres"))
	require.NoError(t, err)
	_, err = conn.Exec(ctx, "CREATE TABLE kept AS SELECT 'é' AS word")
	require.NoError(t, err)
	require.NoError(t, conn.Close(ctx))
	require.NoError(t, first.Crash())

	second, err := stack.StartPostgres(ctx, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, second.Stop()) })
	conn, err = pgx.Connect(ctx, second.URL("postgres"))
	require.NoError(t, err)
	defer conn.Close(ctx)
	var got []string
	require.NoError(t, conn.QueryRow(ctx, `SELECT ARRAY[word, current_setting('server_encoding'),
		current_setting('listen_addresses'), current_setting('work_mem')] FROM kept`).Scan(&got))
	assert.Equal(t, []string{"é", "UTF8", "127.0.0.1", "7MB"}, got)

	_, err = pgx.Connect(ctx, strings.Replace(second.URL("postgres"), "@", "wrong@", 1))
	require.ErrorContains(t, err, "password authentication failed")
	info, err := os.Stat(home)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestRedisServesUntilStopped(t *testing.T) {
	t.Parallel()
	server, err := stack.StartRedis(t.Context(), stack.RedisOptions{Dir: t.TempDir(), Args: []string{"--maxclients", "77"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	opts, err := redis.ParseURL(server.URL())
	require.NoError(t, err)
	client := redis.NewClient(opts)
	defer client.Close()
	assert.Equal(t, map[string]string{"maxclients": "77"}, client.ConfigGet(t.Context(), "maxclients").Val())

	require.NoError(t, server.Stop())
	assert.ErrorIs(t, syscall.Kill(server.PID(), 0), syscall.ESRCH)
}

func TestAFailedStartNamesItsCause(t *testing.T) {
	t.Parallel()
	taken, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer taken.Close()
	port := netip.MustParseAddrPort(taken.Addr().String()).Port()

	_, err = stack.StartRedis(t.Context(), stack.RedisOptions{Dir: t.TempDir(), Port: int(port)})
	require.ErrorContains(t, err, "Address already in use")
	_, err = stack.StartRedis(t.Context(), stack.RedisOptions{Dir: t.TempDir(), Program: "no-such-redis"})
	require.ErrorIs(t, err, stack.ErrNoRedis)
}
