package module

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Group is an errgroup.Group in which a panic is an error, so that no module can end the process.
type Group struct{ goroutines *errgroup.Group }

// NewGroup returns a Group, and a context that ends when one of its functions fails.
func NewGroup(ctx context.Context) (Group, context.Context) {
	goroutines, ctx := errgroup.WithContext(ctx)
	return Group{goroutines}, ctx
}

// NewLimitedGroup returns a Group that runs at most limit functions at a time, each to its end.
func NewLimitedGroup(limit int) Group {
	goroutines := &errgroup.Group{}
	goroutines.SetLimit(limit)
	return Group{goroutines}
}

// Go calls work in a new goroutine.
func (g Group) Go(work func() error) {
	g.goroutines.Go(func() error { return recovering(work) })
}

// Wait waits for all the functions, and returns the first error.
func (g Group) Wait() error { return g.goroutines.Wait() }

type panicError struct {
	cause string
	stack []byte
}

func (p panicError) Error() string { return "panic: " + p.cause }

func recovering(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError{fmt.Sprint(cause), debug.Stack()}
		}
	}()
	return work()
}
