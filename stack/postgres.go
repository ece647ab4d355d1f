package stack

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const superuser = "postgres"

// PostgresOptions says where and how to run Postgres.
type PostgresOptions struct {
	Dir      string            // holds the data, the password and the log; created if missing
	Port     int               // 0 takes a free one
	BinDir   string            // holds initdb and postgres; found or downloaded unless given
	Settings map[string]string // as in postgresql.conf
	Wrapper  []string          // a command that executes the server, which is given as its further arguments
}

// Postgres is a running server.
type Postgres struct {
	*Process
	port     int
	password string
	binDir   string
}

// StartPostgres returns once the server accepts connections, with the data that an earlier run left in
// opts.Dir. ctx bounds only the start. A new server has the one database "postgres".
func StartPostgres(ctx context.Context, opts PostgresOptions) (*Postgres, error) {
	server, err := startPostgres(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	return server, nil
}

func startPostgres(ctx context.Context, opts PostgresOptions) (*Postgres, error) {
	port, err := prepare(opts.Dir, opts.Port)
	if err != nil {
		return nil, err
	}
	c, err := openCluster(ctx, filepath.Join(opts.Dir, "cluster"))
	if err != nil {
		return nil, err
	}
	defer c.dir.Close()

	major, binDir := c.majorVersion(), opts.BinDir
	if binDir == "" {
		if binDir, err = findPostgres(ctx, major); err != nil {
			return nil, err
		}
	}
	logPath := filepath.Join(opts.Dir, "postgres.log")
	if major == 0 {
		if err := c.initialise(ctx, binDir, logPath); err != nil {
			return nil, err
		}
	}
	password, err := os.ReadFile(c.path(passwordFile))
	if err != nil {
		return nil, err
	}

	args := []string{"-D", c.childPath(dataDir), "-h", loopback, "-p", strconv.Itoa(port), "-c", "unix_socket_directories="}
	for name, value := range opts.Settings {
		args = append(args, "-c", name+"="+value)
	}
	command := slices.Concat(opts.Wrapper, []string{filepath.Join(binDir, "postgres")}, args)
	process, err := c.start(ctx, command[0], command[1:], logPath)
	if err != nil {
		return nil, err
	}
	if err := process.Await(ctx, func() bool { return c.servedBy(process.PID()) }); err != nil {
		return nil, err
	}
	return &Postgres{Process: process, port: port, password: strings.TrimSpace(string(password)), binDir: binDir}, nil
}

// URL returns the superuser's address of a database, as DATABASE_URL takes it.
func (p *Postgres) URL(database string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, p.password),
		Host:     address(p.port),
		Path:     "/" + database,
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

// Port returns the port on which the server listens.
func (p *Postgres) Port() int { return p.port }

// BinDir returns the directory of the server's programs, such as pg_dump.
func (p *Postgres) BinDir() string { return p.binDir }

// Crash stops the server without a checkpoint, so that the next start recovers from the write-ahead log.
func (p *Postgres) Crash() error { return p.end(syscall.SIGQUIT) }
