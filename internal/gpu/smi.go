package gpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
)

// SMIProgram is looked for on the PATH.
const SMIProgram = "nvidia-smi"

// ErrStillRunning is Query's error while an earlier run, which was killed at its deadline, has not ended.
var ErrStillRunning = errors.New("an earlier run of nvidia-smi hangs and cannot be killed")

// SMI runs nvidia-smi, one run at a time. Its zero value is ready.
type SMI struct {
	running atomic.Bool
	// rejected is how many of the queries the driver did not know.
	rejected atomic.Int64
}

// Query returns the table of GPUs for the first of the queries that the driver knows. It returns by ctx's deadline.
// It may return both a table and an error: with one GPU lost, nvidia-smi fails after it has printed the others.
func (s *SMI) Query(ctx context.Context, queries [][]string) ([]byte, error) {
	first := int(s.rejected.Swap(0)) // After a failure all are tried again, since the driver may be another.
	if first >= len(queries) {
		first = 0
	}
	err := errors.New("no GPU source in the mappings has queries for nvidia-smi")
	for i := first; i < len(queries); i++ {
		var table []byte
		if table, err = s.run(ctx, "--query-gpu="+strings.Join(queries[i], ",")); err == nil {
			s.rejected.Store(int64(i))
		}
		if !isBadQuery(table, err) {
			return table, err
		}
	}
	return nil, err
}

func isBadQuery(output []byte, err error) bool {
	const invalidArgument = 2
	exit, failed := errors.AsType[*exec.ExitError](err)
	return failed && (exit.ExitCode() == invalidArgument || bytes.Contains(output, []byte("not a valid field")))
}

// Processes returns the table of the processes that use each GPU.
func (s *SMI) Processes(ctx context.Context) ([]byte, error) {
	return s.run(ctx, "--query-compute-apps="+gpupage.ProcessQuery)
}

// run does not wait for a process that outlives its deadline: one that is stuck in the driver ignores even SIGKILL.
func (s *SMI) run(ctx context.Context, query string) ([]byte, error) {
	if !s.running.CompareAndSwap(false, true) {
		return nil, ErrStillRunning
	}
	var stdout, stderr output
	ended := make(chan error, 1)
	go func() {
		err := runToItsEnd(ctx, exec.CommandContext(ctx, SMIProgram, query, "--format=csv,nounits"), &stdout, &stderr)
		s.running.Store(false)
		ended <- err
	}()
	select {
	case err := <-ended:
		switch {
		case stdout.overflowed() || stderr.overflowed():
			return nil, errTooMuchOutput
		case err == nil:
			return stdout.Bytes(), nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		default:
			both := slices.Concat(stdout.Bytes(), []byte("\n"), stderr.Bytes())
			return both, withFirstLine(err, both)
		}
	case <-ctx.Done():
		// A process that does die should not be taken for a stuck one by the next scrape.
		const timeToDie = 100 * time.Millisecond
		select {
		case <-ended:
		case <-time.After(timeToDie):
		}
		return nil, ctx.Err()
	}
}

func withFirstLine(err error, output []byte) error {
	line, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	if line == "" {
		return err
	}
	return fmt.Errorf("%w: %.200q", err, strings.TrimSpace(line))
}
