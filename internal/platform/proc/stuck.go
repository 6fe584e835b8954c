package proc

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// Reading a process's files takes its locks, which a process that is stuck in a GPU driver may hold for good.
// Such a read cannot be interrupted. So it is left behind, and the file is not read again until that read has returned.

// ErrStuck is the error of a read that has not returned.
var ErrStuck = errors.New("the read hangs")

const (
	firstPatience = 500 * time.Millisecond
	// laterPatience is for the rest of a look that has met a stuck process. A broken GPU mostly takes several with it.
	laterPatience = 50 * time.Millisecond
)

// stuckPaths has the files whose read was left behind. It outlives every FS, as those reads do.
var stuckPaths sync.Map

// unlessStuck returns what read does with the file at path, or ErrStuck.
func unlessStuck[Content any](f *FS, path string, read func() (Content, error)) (Content, error) {
	var none Content
	if _, isStuck := stuckPaths.Load(path); isStuck {
		return none, ErrStuck
	}
	var (
		content  Content
		err      error
		returned = make(chan struct{})
	)
	go func() {
		defer close(returned)
		defer func() {
			if cause := recover(); cause != nil { // A module's own recovery does not reach this goroutine.
				err = fmt.Errorf("reading %s: %v", path, cause)
			}
		}()
		content, err = read()
	}()
	patience := firstPatience
	if f.metStuck.Load() {
		patience = laterPatience
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-returned:
		return content, err
	case <-timer.C:
	}
	f.metStuck.Store(true)
	stuckPaths.Store(path, struct{}{})
	go func() {
		<-returned
		stuckPaths.Delete(path)
	}()
	return none, ErrStuck
}
