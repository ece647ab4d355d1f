package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"doorstep/sdk/doorstep"
)

func importCommand() *cobra.Command {
	var dryRun bool
	cmd := connectedToServer(&cobra.Command{
		Use:   "import [FILE]",
		Short: "Create or change many endpoints, with their organisations and apps",
		Long: `Reads JSON lines or a JSON array, from a file or standard input, with an endpoint on each line: org, id and url, and
if you like org_name, app (which is org by default), secret and any other field of an endpoint.

It checks every line before it writes any, and reports all that are bad. It can be run again: an endpoint that exists
gets the fields that its line gives, but keeps its secret, and stays off if Doorstep turned it off.
It takes an admin or provisioner key.`,
		Example: `  doorstep import endpoints.jsonl --dry-run
  ./export-endpoints | doorstep import`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		source, size := cmd.InOrStdin(), int64(-1)
		if len(args) == 0 && isTerminal(source) {
			return Usagef("give a file of endpoints, or pipe them in")
		}
		if len(args) == 1 && args[0] != "-" {
			file, info, err := openFile(args[0])
			if err != nil {
				return Usagef("%w", err)
			}
			defer file.Close()
			if source = file; info.Mode().IsRegular() {
				size = info.Size()
			}
		}
		if dryRun {
			return s.rehearseImport(cmd.Context(), newInput(source), size)
		}
		return s.runImport(cmd.Context(), newInput(source), size)
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check every line and say what would change, but change nothing")
	return cmd
}

func (s *session) rehearseImport(ctx context.Context, in *input, size int64) error {
	summary := newImportSummary(true)
	err := s.checkImport(ctx, in, size, func(lines []importLine) error {
		summary.add(s, lines)
		return nil
	})
	if err != nil {
		return err
	}
	return s.printLines(summary, summary.words(0))
}

// runImport writes from a copy of what it checked, since a pipe cannot be read twice and a file may change.
func (s *session) runImport(ctx context.Context, in *input, size int64) error {
	start := time.Now()
	checked, err := newSpool[[]importLine]()
	if err != nil {
		return err
	}
	defer checked.close()
	total := 0
	err = s.checkImport(ctx, in, size, func(lines []importLine) error {
		total += len(lines)
		return checked.write(lines)
	})
	if err != nil {
		return err
	}
	summary := newImportSummary(false)
	if err := s.writeImport(ctx, checked, total, summary); err != nil {
		if s.json {
			_ = s.printJSON(summary) // the cause of the stop matters more
		}
		s.note("Stopped after %d of %s: %s. Run it again to finish.", summary.lines(), count(total, "line", "lines"), summary.effects())
		return err
	}
	return s.printLines(summary, summary.words(time.Since(start)))
}

// checkImport has the server try all the lines in dry runs, and reports the bad ones. It hands each batch to
// passed, until a line is bad.
func (s *session) checkImport(ctx context.Context, in *input, size int64, passed func([]importLine) error) error {
	bar, clearBar := s.progress(size)
	defer clearBar()
	seen := newImportLedger()
	total, bad := 0, 0
	for lines, err := range importBatches(ctx, in) {
		if err != nil {
			return err
		}
		if err := s.checkBatch(ctx, seen, lines); err != nil {
			return err
		}
		clearBar()
		total += len(lines)
		bad += s.reportFaults(lines)
		if bad == 0 {
			if err := passed(lines); err != nil {
				return err
			}
		}
		bar.Describe("checked " + count(total, "line", "lines"))
		_ = bar.Set64(in.bytesRead.Load()) // a file may grow past the bar's end
	}
	if bad > 0 {
		return Usagef("%d of %s bad, so nothing was imported", bad, count(total, "line is", "lines are"))
	}
	return nil
}

func (s *session) checkBatch(ctx context.Context, seen *importLedger, lines []importLine) error {
	for i := range lines {
		if lines[i].fault == "" {
			lines[i].fault = seen.enter(&lines[i])
		}
	}
	if err := s.putLines(ctx, lines, doorstep.Import{DryRun: true, Planned: seen.planned(lines)}); err != nil {
		return err
	}
	for i := range lines {
		if lines[i].fault == "" {
			lines[i].fault = seen.enterResult(&lines[i])
		}
	}
	return nil
}

func (s *session) writeImport(ctx context.Context, checked *spool[[]importLine], total int, summary *importSummary) error {
	bar, clearBar := s.progress(int64(max(total, 1)))
	defer clearBar()
	for {
		lines, err := checked.read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.putLines(ctx, lines, doorstep.Import{}); err != nil {
			return err
		}
		clearBar()
		if bad := s.reportFaults(lines); bad > 0 {
			return fmt.Errorf("%s refused after passing the check, because the server's data changed", count(bad, "line was", "lines were"))
		}
		summary.add(s, lines)
		bar.Describe("imported " + count(summary.lines(), "line", "lines"))
		_ = bar.Set(summary.lines()) // it never passes the total
	}
}

// putLines sends the lines that have no fault, and gives each its result or a fault.
func (s *session) putLines(ctx context.Context, lines []importLine, call doorstep.Import) error {
	var sent []*importLine
	for i := range lines {
		if lines[i].fault == "" {
			sent = append(sent, &lines[i])
			call.Lines = append(call.Lines, lines[i].Text)
		}
	}
	if len(sent) == 0 {
		return nil
	}
	report, err := s.ImportEndpoints(ctx, call)
	if err != nil {
		return err
	}
	if len(report.Data) != len(sent) {
		return fmt.Errorf("the server answered for %d lines of %d", len(report.Data), len(sent))
	}
	s.MaxRetries = patientRetries
	for i, line := range sent {
		line.result = report.Data[i]
		line.fault = line.result.Detail
	}
	return nil
}

func (s *session) reportFaults(lines []importLine) (bad int) {
	for _, line := range lines {
		if line.fault != "" {
			s.note("line %d: %s", line.Number, line.fault)
			bad++
		}
	}
	return bad
}
