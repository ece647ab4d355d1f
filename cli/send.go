package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"doorstep/sdk/doorstep"
)

// patientRetries carries a long command over about half a minute without its server.
const patientRetries = 8

func sendCommand() *cobra.Command {
	var event doorstep.NewEvent
	var data, name string
	cmd := connected(&cobra.Command{
		Use:   "send [FILE]",
		Short: "Publish one event, or a file of them",
		Long: `Publishes the event that --type and --data give, or those in a file or on standard input: JSON lines or a JSON
array, each event as the API takes it. They go in order, and it stops at the first bad line.

After an interruption, or after mending a bad line, run it again: an event is not published twice while the input's
name and the events up to it are the same. To publish the same input anew, give it another --name. Standard input has
no name unless you give one, and without one its events are always new.`,
		Example: `  doorstep send --app acme --type invoice.paid --data '{"total": 42}'
  doorstep send --app acme events.jsonl
  ./export-events | doorstep send --app acme --name 2027-01-02`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		if given := cmd.Flags().Changed; given("type") || given("data") || given("id") || given("idempotency-key") {
			if !given("type") || !given("data") || given("name") || len(args) > 0 {
				return Usagef("give --type and --data for one event, or else a file of events")
			}
			event.Data = []byte(data)
			return s.sendOne(cmd.Context(), event)
		}
		source, size := cmd.InOrStdin(), int64(-1)
		if len(args) == 0 && isTerminal(source) {
			return Usagef("give --type and --data for one event, or a file of events, or pipe them in")
		}
		if len(args) == 1 && args[0] != "-" {
			file, info, err := openFile(args[0])
			if err != nil {
				return Usagef("%w", err)
			}
			defer file.Close()
			if source = file; info.Mode().IsRegular() {
				size, name = info.Size(), cmp.Or(name, filepath.Base(args[0]))
			}
		}
		return s.sendAll(cmd.Context(), &load{input: newInput(source), name: name, defaults: event}, size)
	})
	cmd.Flags().StringVar(&event.Type, "type", "", "the type of one event")
	cmd.Flags().StringVar(&data, "data", "", "its data, as JSON")
	cmd.Flags().StringVar(&event.ID, "id", "", "your own id for it")
	cmd.Flags().StringVar(&event.IdempotencyKey, "idempotency-key", "", "its idempotency key")
	cmd.Flags().StringVar(&event.OrderingKey, "ordering-key", "", "the ordering key of events that have none")
	cmd.Flags().StringArrayVar(&event.Tags, "tag", nil, "a tag for events that have none; repeatable")
	environmentFlag(cmd, &event.Environment, "the environment of events that name none (default live)")
	cmd.Flags().StringVar(&name, "name", "", "the input's name, under which it is not published twice (default the file's name)")
	return cmd
}

func openFile(path string) (*os.File, os.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if info.IsDir() {
		return nil, nil, fmt.Errorf("%s is a directory", path)
	}
	file, err := os.Open(filepath.Clean(path))
	return file, info, err
}

func (s *session) sendOne(ctx context.Context, event doorstep.NewEvent) error {
	if !json.Valid(event.Data) {
		return Usagef(`--data must be JSON, such as '{"total": 42}' or '"some text"'`)
	}
	accepted, err := s.PublishWithResult(ctx, s.app, event)
	if err != nil {
		return err
	}
	if accepted.Repeat && !s.json {
		defer s.note("This is a repeat: the event with that id or idempotency key was already there, and nothing was stored.")
	}
	return s.result(accepted, "%s", accepted.ID)
}

// A tally counts the events that the server has answered for.
type tally struct {
	// Published were new, and Repeated were there already.
	Published int `json:"published"`
	Repeated  int `json:"repeated"`
	// lastLine is where the last of them starts.
	lastLine int
}

func (t *tally) add(b batch, results []doorstep.Accepted) {
	for _, accepted := range results {
		if accepted.Repeat {
			t.Repeated++
		} else {
			t.Published++
		}
	}
	t.lastLine = b.lines[len(b.lines)-1]
}

func (t *tally) events() string { return count(t.Published+t.Repeated, "event", "events") }

func (s *session) sendAll(ctx context.Context, l *load, size int64) error {
	start := time.Now()
	sent, err := s.publishBatches(ctx, l, size)
	if err != nil {
		s.reportStop(l, sent)
		return err
	}
	summary := fmt.Sprintf("Published %s in %s.", count(sent.Published, "event", "events"), time.Since(start).Round(time.Millisecond))
	if sent.Repeated > 0 {
		summary += fmt.Sprintf(" %s already there.", count(sent.Repeated, "repeated event was", "repeated events were"))
		if l.name != "" && !s.json {
			defer s.note("To publish anew the events that have no id or idempotency_key of their own, give another --name.")
		}
	}
	return s.result(sent, "%s", summary)
}

// reportStop says how far an input got, and what running it again would do.
func (s *session) reportStop(l *load, sent tally) {
	if s.json {
		_ = s.printJSON(sent) // the cause of the stop matters more
	}
	if sent.lastLine == 0 {
		return
	}
	s.note("Stopped after %s, the last on line %d: %d new, %d repeated.", sent.events(), sent.lastLine, sent.Published, sent.Repeated)
	if l.name == "" {
		s.note("The input has no --name, so sending it again would publish anew those that have no id or idempotency_key.")
	} else {
		s.note("Running it again will not publish them twice.")
	}
}

// publishBatches sends one batch at a time, which keeps the events in order, while the next is being read.
func (s *session) publishBatches(ctx context.Context, l *load, size int64) (sent tally, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	bar, done := s.progress(size)
	defer done()
	for b := range l.batches(ctx) {
		if len(b.events) > 0 {
			results, err := s.PublishBatchWithResults(ctx, s.app, b.events)
			if err != nil {
				return sent, b.explain(err)
			}
			sent.add(b, results)
			s.MaxRetries = patientRetries
			bar.Describe(sent.events())
			_ = bar.Set64(b.bytesRead) // a file may grow past the bar's end
		}
		if b.end == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
			return sent, nil
		} else if b.end != nil {
			return sent, b.end
		}
	}
	return sent, ctx.Err()
}
