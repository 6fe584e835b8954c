package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/prometheus/common/expfmt"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Asking for OpenMetrics would make Python's client rewrite the colons in names.
const acceptText = "text/plain;version=0.0.4"

// pooledSize holds a usual page. These buffers are in use only for a moment, so no account holds them.
const pooledSize = 128 << 10

var pooledBodies = sync.Pool{New: func() any { return new([pooledSize]byte) }}

// PageReader says how much a page may cost, and has what is kept of the last one.
type PageReader struct {
	Limits  config.Scrape
	Account *budget.Account
	// Previous is the shape of the last page, or nil.
	Previous *page.Shape
	// Kept is the memory that the last page takes, with all that was made of it.
	Kept int64
}

// BufferSize is the memory that reading a page of this size takes from the budget. It leaves room for the page to grow.
func BufferSize(pageSize int) int64 {
	if pageSize < pooledSize {
		return 0
	}
	return int64(pageSize + pageSize/16)
}

// Page fetches and reads a metrics page. A reset or a 5xx is tried again.
func (c *Client) Page(ctx context.Context, u *url.URL, reader PageReader) (read page.Page, header http.Header, failed *Failure) {
	failed = withRetries(ctx, func() *Failure {
		read, header, failed = c.pageOnce(ctx, u, reader)
		return failed
	})
	return read, header, failed
}

func (c *Client) pageOnce(ctx context.Context, u *url.URL, reader PageReader) (read page.Page, header http.Header, failed *Failure) {
	failed = c.get(ctx, u, acceptText, func(r reply) *Failure {
		if r.status != http.StatusOK {
			// Reading a short refusal to its end keeps the connection.
			_, _ = io.CopyN(io.Discard, r.body, 4<<10)
			return badStatus(r.status)
		}
		header = r.header
		pooled := pooledBodies.Get().(*[pooledSize]byte)
		defer pooledBodies.Put(pooled)
		body, failed := reader.readBody(ctx, r, pooled[:0])
		if failed != nil {
			failed.Abandoned = true
			return failed
		}
		if !reader.Account.Parse(ctx, len(body), func() { read, failed = reader.parse(body) }) {
			return NoTurn()
		}
		if failed == nil && r.isCutOff(body) {
			read, failed = page.Page{}, brokenOff(ctx)
		}
		return failed
	})
	return read, header, failed
}

// isCutOff reports whether a page lacks the end that its format has. A number that lost its last digits would still be read.
// Some engines leave that end out, so they are believed if HTTP itself shows that the reply is whole.
func (r reply) isCutOff(body []byte) bool {
	endsInALine := len(body) > 0 && body[len(body)-1] != '\n'
	if !strings.HasPrefix(strings.ToLower(r.header.Get("Content-Type")), expfmt.OpenMetricsType) {
		return r.endsByClosing && endsInALine
	}
	// A proxy may send what it got before the engine broke off as a whole reply, in chunks or with its length.
	return !bytes.HasSuffix(bytes.TrimSpace(body), []byte("# EOF")) && (r.length < 0 || endsInALine)
}

// parse charges a new shape at once, since the page may wait a while before it is mapped.
func (p PageReader) parse(body []byte) (page.Page, *Failure) {
	if again, same := p.Previous.Reread(body, p.Limits.MaxSamples); same {
		return again, nil
	}
	read, err := readNewShape(body, p.Limits.MaxSamples)
	if err != nil {
		return page.Page{}, unreadable(err, p.Limits.MaxSamples)
	}
	if err := p.Account.Grow(p.Kept+read.Memory(), int64(len(body))); err != nil {
		return page.Page{}, OverBudget(err)
	}
	return read, nil
}

// latestShapes lets the replicas of a model, whose pages differ only in their values, share one shape. It keeps none alive.
var latestShapes struct {
	ring [8]atomic.Pointer[weak.Pointer[page.Shape]]
	next atomic.Uint32
}

func readNewShape(body []byte, maxSamples int) (page.Page, error) {
	for i := range latestShapes.ring {
		if shape := latestShapes.ring[i].Load(); shape != nil {
			if shared, same := shape.Value().Reread(body, maxSamples); same {
				return shared, nil
			}
		}
	}
	if isOwn, isFull := cap(body) > pooledSize, cap(body)-len(body) < len(body)/8; !isOwn || !isFull {
		body = bytes.Clone(body)
	}
	read, err := page.Take(body, maxSamples)
	// A large page is left out, since each try at its shape takes memory.
	if len(body) < pooledSize {
		latestShapes.ring[latestShapes.next.Add(1)%uint32(len(latestShapes.ring))].Store(new(weak.Make(read.Shape)))
	}
	return read, err
}

// readBody starts with buffer, and fails as soon as the reply passes a limit.
// What goes beyond the expected size is read in blocks and joined once: ever larger copies would fragment the heap.
func (p PageReader) readBody(ctx context.Context, r reply, buffer []byte) ([]byte, *Failure) {
	maxSize := int64(p.Limits.MaxBodySize)
	if r.length > maxSize {
		return nil, tooLarge("scrape.max_body_size", maxSize)
	}
	var (
		full          [][]byte
		size, checked int64
		precheck      = page.Precheck{MaxSamples: p.Limits.MaxSamples}
	)
	for {
		n, err := r.body.Read(buffer[len(buffer):cap(buffer)])
		buffer, size = buffer[:len(buffer)+n], size+int64(n)
		switch {
		case size > maxSize:
			return nil, tooLarge("scrape.max_body_size", maxSize)
		case errors.Is(err, io.EOF) && full == nil:
			return buffer, nil
		case errors.Is(err, io.EOF):
			return slices.Concat(append(full, buffer)...), nil
		case err != nil:
			return nil, brokenOff(ctx)
		case len(buffer) < cap(buffer):
			continue
		}

		if err := precheck.Add(buffer[len(buffer)-int(size-checked):]); err != nil {
			return nil, unreadable(err, p.Limits.MaxSamples)
		}
		checked = size
		expected, atLeast := p.expectedSize(r.length), max(r.length, size)
		// Once read, the page is kept beside the buffers.
		if err := p.Account.Grow(max(expected, size+pooledSize)+max(p.Kept, atLeast), atLeast); err != nil {
			return nil, OverBudget(err)
		}
		if expected > size {
			buffer = append(make([]byte, 0, expected), buffer...)
		} else {
			full, buffer = append(full, buffer), make([]byte, 0, pooledSize)
		}
	}
}

// expectedSize is the buffer that should hold a whole reply. Its spare byte lets the end, or one byte too many, be seen.
func (p PageReader) expectedSize(announced int64) int64 {
	if announced >= 0 {
		return announced + 1
	}
	return min(BufferSize(p.Previous.Size()), int64(p.Limits.MaxBodySize)+1)
}
