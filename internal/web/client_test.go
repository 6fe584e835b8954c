package web

import (
	"net/http/httptest"
	"runtime"
	"testing"
)

// pausingWriter calls pause in the middle of each write.
type pausingWriter struct {
	*httptest.ResponseRecorder
	pause func()
}

func (w pausingWriter) Write(piece []byte) (int, error) {
	w.pause()
	return w.ResponseRecorder.Write(piece)
}

func TestOnlyAWriteThatWaitsForTheClientMakesItSlow(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, test := range map[string]struct {
		wait     func()
		wantSlow bool
	}{
		"waits for the CPU":    {runtime.Gosched, false},
		"waits for the client": {func() { <-t.Context().Done() }, true},
	} {
		begun := make(chan struct{})
		c := &client{waited: slowReply, ResponseWriter: pausingWriter{httptest.NewRecorder(), func() {
			close(begun)
			test.wait()
		}}}
		go func() { _, _ = c.Write([]byte("page")) }()
		<-begun
		if slow := c.cutOffIfSlow(); slow != test.wantSlow {
			t.Errorf("a write that %s: cut off is %v", name, slow)
		}
	}
}
