package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"doorstep/bench/rig"
	"doorstep/models"
)

// The same events in three files: a line for each, and a line for each batch, with and without keys such as send gives.
const (
	eventLines   = "events.jsonl"
	keyedBatches = "keyed-batches"
	plainBatches = "plain-batches"
)

func (b *benchmark) writeInputs() (err error) {
	files := map[string]*os.File{}
	for _, name := range []string{eventLines, keyedBatches, plainBatches} {
		if files[name], err = os.Create(filepath.Join(b.dir, name)); err != nil {
			return err
		}
		defer files[name].Close()
	}
	for first := 0; first < b.lines && err == nil; first += models.MaxBatchEvents {
		var plain, keyed []string
		for n := first; n < min(first+models.MaxBatchEvents, b.lines); n++ {
			fields := fmt.Sprintf(`"type":%q,"data":{"n":%d,"text":%q}`, rig.EventType, n, strings.Repeat(rand.Text(), b.dataBytes/26+1)[:b.dataBytes])
			plain, keyed = append(plain, "{"+fields+"}"), append(keyed, fmt.Sprintf(`{%s,"idempotency_key":"send:%.24s"}`, fields, rand.Text()))
		}
		_, linesErr := fmt.Fprintln(files[eventLines], strings.Join(plain, "\n"))
		_, keyedErr := fmt.Fprintln(files[keyedBatches], `{"events":[`+strings.Join(keyed, ",")+"]}")
		_, plainErr := fmt.Fprintln(files[plainBatches], `{"events":[`+strings.Join(plain, ",")+"]}")
		err = errors.Join(linesErr, keyedErr, plainErr)
	}
	return err
}

// post sends ready-made batches one after another.
func (b *benchmark) post(name string) func(context.Context, *rig.Rig) (map[string]any, error) {
	return func(ctx context.Context, r *rig.Rig) (map[string]any, error) {
		file, err := os.Open(filepath.Join(b.dir, name))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		batches := bufio.NewScanner(file)
		batches.Buffer(nil, models.MaxBatchBytes)
		for batches.Scan() {
			if err := postBatch(ctx, r, batches.Bytes()); err != nil {
				return nil, err
			}
		}
		return map[string]any{}, batches.Err()
	}
}

func postBatch(ctx context.Context, r *rig.Rig, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/v1/apps/"+app+"/events/batch", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+r.Key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s: %s", resp.Status, answer)
	}
	return err
}

// send runs the command, and reports its CPU time and its peak memory in each quarter of the run.
func (b *benchmark) send(ctx context.Context, r *rig.Rig) (map[string]any, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, b.program, "send", "--url", r.URL, "--key", r.Key, "--app", app, filepath.Join(b.dir, eventLines))
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	var samples, peaks []int
	for {
		select {
		case <-time.After(100 * time.Millisecond):
			samples = append(samples, residentMB(cmd.Process.Pid))
		case err := <-ended:
			if err != nil {
				return nil, fmt.Errorf("%w: %s", err, &stderr)
			}
			for quarter := range slices.Chunk(samples, max((len(samples)+3)/4, 1)) {
				peaks = append(peaks, slices.Max(quarter))
			}
			return map[string]any{"rss_mb_by_quarter": peaks, "cpu_s": (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()}, nil
		}
	}
}

// residentMB is 0 without Linux's /proc.
func residentMB(pid int) int {
	var size, resident int
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * os.Getpagesize() >> 20
}
