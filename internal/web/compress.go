package web

import (
	"bufio"
	"net/http"
	"sync"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
)

// newCompressor returns a wrapper that gzips a handler's reply for a client that takes that.
func newCompressor() (func(http.Handler) http.Handler, error) {
	gzipped, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.EnableZstd(false))
	return func(handler http.Handler) http.Handler { return inLargeWrites(gzipped(handler)) }, err
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// inLargeWrites gathers the compressor's small pieces, for which net/http would make a system call every 4 KiB.
func inLargeWrites(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		buffer := writeBuffers.Get().(*bufio.Writer)
		buffer.Reset(w)
		handler.ServeHTTP(gatheringWriter{w, buffer}, r)
		_ = buffer.Flush() // The client has gone.
		buffer.Reset(nil)
		writeBuffers.Put(buffer)
	})
}

type gatheringWriter struct {
	http.ResponseWriter
	buffer *bufio.Writer
}

func (w gatheringWriter) Write(piece []byte) (int, error) { return w.buffer.Write(piece) }

// Unwrap lets http.ResponseController set deadlines.
func (w gatheringWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
