package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	dataDir      = "data"
	passwordFile = "password"
	lockTimeout  = 15 * time.Second
)

// A cluster is the directory that belongs to the account which runs Postgres.
type cluster struct {
	dir     *os.File
	account *syscall.Credential // nil for the caller's own
}

func openCluster(ctx context.Context, path string) (*cluster, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	c := &cluster{dir: dir}
	if err = c.lock(ctx); err == nil && os.Geteuid() == 0 {
		err = c.leaveRoot()
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return c, nil
}

// lock waits out a server that is still stopping. Every Postgres process inherits the lock with the directory.
func (c *cluster) lock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	for {
		err := syscall.Flock(int(c.dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("another Postgres is using %s: %w", c.dir.Name(), ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// leaveRoot chooses the account, since Postgres refuses to run as root: the one that owns the cluster
// already, else postgres, else nobody.
func (c *cluster) leaveRoot() error {
	info, err := c.dir.Stat()
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
		c.account = &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return fmt.Errorf("it cannot run as root, and there is no user postgres or nobody: %w", err)
		}
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	c.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return c.dir.Chown(uid, gid)
}

func (c *cluster) path(names ...string) string {
	return filepath.Join(c.dir.Name(), filepath.Join(names...))
}

// childPath is path as a program run by start can reach it.
func (c *cluster) childPath(name string) string {
	if c.account == nil {
		return c.path(name)
	}
	return filepath.Join(pathForChild(c.dir.Name()), name)
}

func (c *cluster) start(ctx context.Context, program string, args []string, logPath string) (*Process, error) {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, args...)
	cmd.Dir = "/"
	// The user's PG variables are meant for another server. On macOS Postgres needs LC_ALL to start.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") }), "LC_ALL=C")
	cmd.ExtraFiles = []*os.File{c.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.account}
	process, err := StartProcess(cmd, logPath, syscall.SIGINT)
	if err != nil && c.account != nil {
		return nil, fmt.Errorf("as user %d, since it cannot run as root: %w", c.account.Uid, err)
	}
	return process, err
}

// initialise makes the data directory under another name, so that an interrupted run leaves no half of one.
func (c *cluster) initialise(ctx context.Context, binDir, logPath string) error {
	const draft = dataDir + ".new"
	if err := os.RemoveAll(c.path(draft)); err != nil {
		return err
	}
	if err := c.writePassword(); err != nil {
		return err
	}
	initdb, err := c.start(ctx, filepath.Join(binDir, "initdb"), []string{
		"--pgdata", c.childPath(draft), "--username", superuser, "--pwfile", c.childPath(passwordFile),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync",
	}, logPath)
	if err != nil {
		return err
	}
	if err := initdb.finish(ctx); err != nil {
		return err
	}
	return os.Rename(c.path(draft), c.path(dataDir))
}

func (c *cluster) writePassword() error {
	// The directory is another account's: a link that it made must not lead root outside.
	root, err := os.OpenRoot(c.dir.Name())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.WriteFile(passwordFile, []byte(rand.Text()+"\n"), 0o600); err != nil || c.account == nil {
		return err
	}
	return root.Lchown(passwordFile, int(c.account.Uid), int(c.account.Gid))
}

// majorVersion returns the version of Postgres that made the data, or 0 if there is none yet.
func (c *cluster) majorVersion() int {
	text, _ := os.ReadFile(c.path(dataDir, "PG_VERSION"))
	major, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return major
}

// servedBy reports whether the process accepts connections, from the status line that pg_ctl also reads.
func (c *cluster) servedBy(pid int) bool {
	const statusLine = 7
	text, _ := os.ReadFile(c.path(dataDir, "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	return len(lines) > statusLine && lines[0] == strconv.Itoa(pid) && strings.TrimSpace(lines[statusLine]) == "ready"
}
