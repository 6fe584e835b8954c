package gpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/inference-exporter/inference_exporter/mapping"
)

// SMIProgram is looked for on the PATH.
const SMIProgram = "nvidia-smi"

// ErrStillRunning is Query's error while an earlier run, which was killed at its deadline, has not ended.
var ErrStillRunning = errors.New("an earlier run of nvidia-smi hangs and cannot be killed")

// maxOutput is far more than the tables of any host take.
const maxOutput = 1 << 20

// SMI runs nvidia-smi, one run at a time. Its zero value is ready.
type SMI struct {
	running atomic.Bool
	// rejected is how many of the queries the driver did not know.
	rejected atomic.Int64
}

// Query returns the table of GPUs for the first of the queries that the driver knows. It returns by ctx's deadline.
// It may return both a table and an error: with one GPU lost, nvidia-smi fails after it has printed the others.
func (s *SMI) Query(ctx context.Context, queries []string) ([]byte, error) {
	first := int(s.rejected.Swap(0)) // After a failure all are tried again, since the driver may be another.
	if first >= len(queries) {
		first = 0
	}
	err := errors.New("no GPU source in the mappings has queries for nvidia-smi")
	for i := first; i < len(queries); i++ {
		var table []byte
		if table, err = s.run(ctx, "--query-gpu="+queries[i]); err == nil {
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
	return s.run(ctx, "--query-compute-apps="+mapping.GPUProcessQuery)
}

// run does not wait for a process that outlives its deadline: one that is stuck in the driver ignores even SIGKILL.
func (s *SMI) run(ctx context.Context, query string) ([]byte, error) {
	if !s.running.CompareAndSwap(false, true) {
		return nil, ErrStillRunning
	}
	var stdout, stderr limitedBuffer
	cmd := exec.CommandContext(ctx, SMIProgram, query, "--format=csv,nounits")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	killWithChildren(cmd)
	ended := make(chan error, 1)
	go func() {
		err := cmd.Run()
		s.running.Store(false)
		ended <- err
	}()
	select {
	case err := <-ended:
		switch {
		case err == nil:
			return stdout.content, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case stdout.overflowed || stderr.overflowed:
			return nil, errTooMuchOutput
		default:
			output := append(append(stdout.content, '\n'), stderr.content...)
			return output, withFirstLine(err, output)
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

var errTooMuchOutput = errors.New("it printed more than the limit of 1 MiB")

type limitedBuffer struct {
	content    []byte
	overflowed bool
}

func (b *limitedBuffer) Write(more []byte) (int, error) {
	if len(b.content)+len(more) > maxOutput {
		b.overflowed = true
		return 0, errTooMuchOutput
	}
	b.content = append(b.content, more...)
	return len(more), nil
}
