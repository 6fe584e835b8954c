package gpu

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxOutput is far more than the tables of any host take.
	maxOutput = 1 << 20
	// lastWords is the least time for which an output that is still open is read after the program has exited.
	lastWords = 200 * time.Millisecond
)

var errTooMuchOutput = errors.New("it printed more than the limit of 1 MiB")

// output is what a program printed on one stream.
type output struct{ bytes.Buffer }

func (o *output) overflowed() bool { return o.Len() > maxOutput }

// runToItsEnd runs a program that may be a script around the real one, whose children then have its outputs open too.
//
// If the script exits by itself, its answer is complete, and a child that it leaves is killed and not waited for.
// If it was killed at ctx's deadline, an output that stays open is that of a child stuck in the driver, so the run goes on.
// exec.Cmd's WaitDelay cannot tell these two apart.
func runToItsEnd(ctx context.Context, cmd *exec.Cmd, stdout, stderr *output) error {
	var (
		reading           sync.WaitGroup
		exited, leftChild atomic.Bool
		writeEnds         []*os.File
	)
	connect := func(stream *io.Writer, into *output) error {
		readEnd, writeEnd, err := os.Pipe()
		if err != nil {
			return err
		}
		*stream, writeEnds = writeEnd, append(writeEnds, writeEnd)
		reading.Go(func() {
			defer readEnd.Close()
			if isStillOpen := into.collect(readEnd, &exited); isStillOpen {
				leftChild.Store(true)
			}
		})
		return nil
	}
	killWithChildren(cmd)
	err := errors.Join(connect(&cmd.Stdout, stdout), connect(&cmd.Stderr, stderr))
	if err == nil {
		err = cmd.Start()
	}
	for _, writeEnd := range writeEnds {
		writeEnd.Close()
	}
	if err == nil {
		err = cmd.Wait()
	}
	exited.Store(ctx.Err() == nil)
	reading.Wait()
	if leftChild.Load() {
		_ = cmd.Cancel() // The child may have left the process group, as a daemon does.
	}
	return err
}

// collect reads a pipe until it ends, overflows, or outlasts the program. It reports whether it was still open.
func (o *output) collect(pipe *os.File, exited *atomic.Bool) (isStillOpen bool) {
	for {
		hadExited := exited.Load()
		_ = pipe.SetReadDeadline(time.Now().Add(lastWords)) // Without deadlines, the pipe is read to its end.
		_, err := o.ReadFrom(io.LimitReader(pipe, int64(maxOutput+1-o.Len())))
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
		if hadExited {
			return true
		}
	}
}
