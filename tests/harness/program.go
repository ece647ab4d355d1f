package harness

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Env is a set of environment variables. An empty value leaves the variable unset.
type Env map[string]string

// Descriptors is a key of Env that the program does not get: it starts with that hard limit on open files.
// Set in the tests' own environment, it is the default for every program.
const Descriptors = "DOORSTEP_TEST_DESCRIPTORS"

// With returns a copy with the others laid over it.
func (e Env) With(others ...Env) Env {
	merged := Env{}
	maps.Copy(merged, e)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

// Command is a run of the doorstep program.
type Command struct {
	Args []string
	// Env is all that the program gets besides PATH: the developer's own settings stay out.
	Env Env
	// Dir is the working and home directory; a new, empty one by default.
	Dir string
}

// Program is a running doorstep program. A data race or a panic in it fails the test, and its output
// is shown if the test fails.
type Program struct {
	t testing.TB
	*child
}

// Launch starts the program, and stops it when the test ends.
func Launch(t testing.TB, command Command) *Program {
	t.Helper()
	return launch(t, newCleanups(t), command).watchedBy(t)
}

// ExitCode waits for the program to end. A program ended by a signal has the code -1.
func (p *Program) ExitCode() int {
	p.t.Helper()
	Eventually(p.t, "the program to exit", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends the program a signal.
func (p *Program) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Freeze returns once all of the program's threads have stopped, which can be well after the signal. SIGCONT resumes it.
func (p *Program) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	Eventually(p.t, "the program to freeze", func() bool {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(p.PID(), &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return err == nil && pid == p.PID() && status.Stopped()
	})
}

// Stop asks the program to end, and requires that it does so cleanly.
func (p *Program) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.t, p.ExitCode(), "exit code after SIGTERM")
}

// Kill ends the program with no chance to clean up.
func (p *Program) Kill() {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	p.ExitCode()
}

// WaitOutput waits for the output to match a regular expression, and returns the match and its groups.
func (p *Program) WaitOutput(pattern string) []string {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	Eventually(p.t, "output that matches "+pattern, func() bool { return p.Exited() || expression.MatchString(p.Output()) })
	match := expression.FindStringSubmatch(p.Output())
	require.NotNil(p.t, match, "the program ended with no output that matches %s", pattern)
	return match
}

// child is the operating system's process, which may outlive the test that started it.
type child struct {
	cmd    *exec.Cmd
	args   []string
	output lockedBuffer
	done   chan struct{}
}

func launch(t testing.TB, owner *cleanups, command Command) *child {
	t.Helper()
	if command.Dir == "" {
		command.Dir = TempDir(t)
	}
	base := Env{"PATH": os.Getenv("PATH"), "HOME": command.Dir, "GORACE": "atexit_sleep_ms=0", "GOCOVERDIR": os.Getenv("GOCOVERDIR")}
	env := base.With(Env{Descriptors: os.Getenv(Descriptors)}, command.Env)
	c := &child{cmd: limited(env[Descriptors], command.Args), args: command.Args, done: make(chan struct{})}
	delete(env, Descriptors)
	for name, value := range env {
		if value != "" {
			c.cmd.Env = append(c.cmd.Env, name+"="+value)
		}
	}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr = command.Dir, &c.output, &c.output
	c.cmd.WaitDelay = time.Second
	require.NoError(t, c.cmd.Start())
	go func() {
		defer close(c.done)
		_ = c.cmd.Wait() // The outcome is in ProcessState.
	}()
	owner.add(c.end)
	return c
}

// limited returns a command that runs the program with a hard limit on its descriptors, unless that is empty.
func limited(descriptors string, args []string) *exec.Cmd {
	if descriptors == "" {
		return exec.CommandContext(context.Background(), suite.binary, args...)
	}
	shell := []string{"-c", `ulimit -n "$0" && exec "$@"`, descriptors, suite.binary}
	return exec.CommandContext(context.Background(), "sh", append(shell, args...)...)
}

// PID returns the process id.
func (c *child) PID() int { return c.cmd.Process.Pid }

// Output returns all that the program has written, to either stream.
func (c *child) Output() string { return c.output.String() }

// Exited reports whether the program has ended.
func (c *child) Exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *child) watchedBy(t testing.TB) *Program {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%v (pid %d) last wrote:\n%s", c.args, c.PID(), lastLines(c.Output(), 25))
		}
	})
	return &Program{t: t, child: c}
}

var crash = regexp.MustCompile(`WARNING: DATA RACE|fatal error: |\bpanic(: |ked\b)|goroutine \d+ \[running\]`)

// end stops the process if it still runs, and returns an error if it ever crashed or will not stop.
func (c *child) end() error {
	_ = c.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	if !poll(Patience, c.Exited) {
		_ = c.cmd.Process.Kill()
		<-c.done
		return fmt.Errorf("%v did not stop after SIGTERM:\n%s", c.args, lastLines(c.Output(), 25))
	}
	output := c.Output()
	if at := crash.FindStringIndex(output); at != nil {
		return fmt.Errorf("%v reported a crash:\n%.8000s", c.args, output[at[0]:])
	}
	return nil
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
