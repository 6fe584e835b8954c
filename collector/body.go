package collector

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

const (
	// Asking for OpenMetrics would make Python's client rewrite the colons in names.
	acceptText = "text/plain;version=0.0.4"
	// trustedSize is how much of any reply is held in memory. A longer one is first measured and thrown away, and fetched
	// again if it is within the limits. Otherwise a few engines with endless pages would each hold max_body_size.
	trustedSize = 2 << 20
)

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// getPage fetches and reads one metrics path.
func (e *engine) getPage(ctx context.Context, u *url.URL, limits config.Scrape) (page exposition.Page, failed *failure) {
	allowance := int64(trustedSize)
	if e.shape != nil {
		allowance = max(allowance, 2*int64(e.shape.Size()))
	}
	read := func(r reply) *failure {
		if r.status != http.StatusOK {
			// Reading a short refusal to its end keeps the connection.
			_, _ = io.CopyN(io.Discard, r.body, 4<<10)
			return badStatus(r.status)
		}
		if r.length > int64(limits.MaxBodySize) {
			return bodyTooLarge(limits)
		}
		allowance = min(allowance, int64(limits.MaxBodySize))
		body := bodies.Get().(*bytes.Buffer)
		defer recycle(body)
		if _, err := body.ReadFrom(io.LimitReader(r.body, allowance+1)); err != nil {
			return brokenOff(ctx)
		}
		if int64(body.Len()) > allowance {
			size, failed := measure(ctx, body, r.body, limits)
			allowance = 2 * size
			return failed
		}
		var err error
		if page, err = exposition.Read(body.Bytes(), e.shape, limits.MaxSamples); err != nil {
			return unreadable(err, limits.MaxSamples)
		}
		return nil
	}
	for page.Shape == nil && failed == nil {
		failed = e.client.get(ctx, u, acceptText, read)
	}
	return page, failed
}

func recycle(body *bytes.Buffer) {
	if body.Cap() <= trustedSize {
		body.Reset()
		bodies.Put(body)
	}
}

func bodyTooLarge(limits config.Scrape) *failure {
	return tooLarge("scrape.max_body_size", int64(limits.MaxBodySize))
}

// measure reads the rest of a long reply without keeping it, and fails as soon as it passes a limit.
func measure(ctx context.Context, start *bytes.Buffer, rest io.Reader, limits config.Scrape) (size int64, failed *failure) {
	if err := exposition.Sniff(start.Bytes()); err != nil {
		failed = unreadable(err, 0)
		failed.abandoned = true
		return 0, failed
	}
	lines := bufio.NewReaderSize(io.MultiReader(start, rest), 64<<10)
	samples, atLineStart := 0, true
	for {
		piece, err := lines.ReadSlice('\n')
		size += int64(len(piece))
		if text := bytes.TrimSpace(piece); atLineStart && len(text) > 0 && text[0] != '#' {
			samples++
		}
		atLineStart = err == nil
		switch {
		case size > int64(limits.MaxBodySize):
			return 0, bodyTooLarge(limits)
		case samples > limits.MaxSamples:
			return 0, unreadable(exposition.ErrTooManySamples, limits.MaxSamples)
		case errors.Is(err, io.EOF):
			return size, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return 0, brokenOff(ctx)
		}
	}
}
