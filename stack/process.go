// Package stack starts a private Postgres and Redis on loopback, for doorstep dev, the tests and the benchmarks.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 10 * time.Millisecond
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
	logTailLines = 12
)

// A Process is a child program. On Linux it also ends when its parent is killed.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	quit    syscall.Signal
	exited  chan struct{}
	err     error // set before exited closes
}

// StartProcess starts cmd with its output in a new file at logPath. quit is the signal that asks it to stop.
func StartProcess(cmd *exec.Cmd, logPath string, quit syscall.Signal) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a group of its own the child misses the terminal's Ctrl-C, so the parent decides the order of stopping.
	cmd.SysProcAttr.Setpgid = true
	endWithParent(cmd.SysProcAttr, quit)

	p := &Process{cmd: cmd, logPath: logPath, quit: quit, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel takes the thread that forked for the parent, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop asks the process to end and waits until it has. Stopping twice is harmless.
func (p *Process) Stop() error { return p.end(p.quit) }

// Await returns once ready is true. If the process or ctx ends first, it leaves the process stopped and says why.
func (p *Process) Await(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !ready() {
		select {
		case <-p.exited:
			return p.failure(errors.New("ended before it was ready"))
		case <-ctx.Done():
			return errors.Join(p.failure(ctx.Err()), p.Stop())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// finish waits for a program that ends by itself.
func (p *Process) finish(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return errors.Join(ctx.Err(), p.Stop())
	case <-p.exited:
	}
	if p.err != nil {
		return p.failure(p.err)
	}
	return nil
}

func (p *Process) end(signal syscall.Signal) error {
	// A paused process acts on no signal until it is continued.
	for _, s := range []syscall.Signal{signal, syscall.SIGCONT} {
		if err := p.cmd.Process.Signal(s); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("stop %s: %w", p.name(), err)
		}
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopTimeout):
		err := p.cmd.Process.Kill()
		<-p.exited
		return errors.Join(fmt.Errorf("%s did not stop within %s and was killed", p.name(), stopTimeout), err)
	}
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }

// output returns what the process has written, or nothing if that cannot be read.
func (p *Process) output() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

func (p *Process) failure(cause error) error {
	lines := strings.Split(strings.TrimSpace(p.output()), "\n")
	tail := strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
	return fmt.Errorf("%s: %w; %s ends:\n%s", p.name(), cause, p.logPath, tail)
}

// FreePort returns a loopback port on which nothing listens at the moment.
func FreePort() (int, error) { return TryPort(0) }

// TryPort returns the loopback port if it is free, or for 0 any that is. It binds without listening: a child
// that is being started holds a copy of the socket for a moment, and a listening one would keep the port busy.
func TryPort(port int) (int, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	syscall.CloseOnExec(socket)
	defer syscall.Close(socket)
	reuseErr := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	name, err := syscall.Getsockname(socket)
	bound, ok := name.(*syscall.SockaddrInet4)
	if err = errors.Join(reuseErr, bindErr, err); err != nil || !ok {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	return bound.Port, nil
}

// prepare makes a server's directory and chooses its port, if the caller has not.
func prepare(dir string, port int) (int, error) {
	if dir == "" {
		return 0, errors.New("no directory given")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	if port != 0 {
		return port, nil
	}
	return FreePort()
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
