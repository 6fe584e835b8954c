package web

import (
	"bufio"
	"io"
	"net/http"
	"sync"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzhttp/writer"
	"github.com/klauspost/compress/gzhttp/writer/gzkp"
	"github.com/klauspost/compress/gzip"
)

// newCompressor returns a wrapper that gzips a handler's reply for a client that takes that.
func newCompressor() (func(http.Handler) http.Handler, error) {
	gzipped, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.EnableZstd(false),
		gzhttp.Implementation(writer.GzipWriterFactory{Levels: gzkp.Levels, New: newGzipWriter}))
	return func(handler http.Handler) http.Handler { return inLargeWrites(gzipped(handler)) }, err
}

// firstGzipWriter is kept for good, and serves whenever it is free. The library's pool holds a compressor for each CPU
// and drops them between scrapes, and each takes a fifth of a small exporter's heap.
var firstGzipWriter struct {
	inUse sync.Mutex
	*gzip.Writer
}

func newGzipWriter(out io.Writer, level int) writer.GzipWriter {
	if !firstGzipWriter.inUse.TryLock() {
		return gzkp.NewWriter(out, level)
	}
	if firstGzipWriter.Writer == nil {
		firstGzipWriter.Writer, _ = gzip.NewWriterLevel(nil, level) // The level is a constant.
	}
	firstGzipWriter.Reset(out)
	return borrowedGzipWriter{firstGzipWriter.Writer}
}

type borrowedGzipWriter struct{ *gzip.Writer }

// Close is called once.
func (w borrowedGzipWriter) Close() error {
	defer firstGzipWriter.inUse.Unlock()
	defer w.Reset(nil) // Or it would keep the response alive.
	return w.Writer.Close()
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
