package web

import (
	"context"
	"net/http"
	"runtime"
	"sync"
	"time"
)

const (
	// writeTimeout is how long a client has to take its reply, so that one which stops reading holds nothing for good.
	writeTimeout = 30 * time.Second
	// A client that keeps one write waiting, or all its writes together, for this long is slow. It gives way if others need its place.
	slowWrite, slowReply = time.Second, 5 * time.Second
	// yieldsForAWholeRound is more than one, because Go's scheduler now and then lets a goroutine that gave way skip the queue.
	yieldsForAWholeRound = 8
)

// client is the receiver of one reply. It knows how long it has kept us waiting, and what its reply holds.
type client struct {
	http.ResponseWriter
	// releases run once the whole reply is written, which for a compressed one is after its handler has returned.
	releases []func()

	mu sync.Mutex
	// writingSince is zero between writes, and waited is the time that the earlier ones took.
	writingSince time.Time
	waited       time.Duration
}

type clientKey struct{}

// withClient makes clientOf work for the routes.
func withClient(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &client{ResponseWriter: w}
		defer func() {
			for _, release := range c.releases {
				release()
			}
		}()
		c.allowWriting()
		routes.ServeHTTP(c, r.WithContext(context.WithValue(r.Context(), clientKey{}, c)))
	})
}

func clientOf(r *http.Request) *client { return r.Context().Value(clientKey{}).(*client) }

func (c *client) atEnd(release func()) { c.releases = append(c.releases, release) }

func (c *client) Write(piece []byte) (int, error) {
	c.mu.Lock()
	c.writingSince = time.Now()
	c.mu.Unlock()
	written, err := c.ResponseWriter.Write(piece)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waited, c.writingSince = c.waited+time.Since(c.writingSince), time.Time{}
	return written, err
}

// Unwrap lets http.ResponseController reach the connection.
func (c *client) Unwrap() http.ResponseWriter { return c.ResponseWriter }

// allowWriting starts the writeTimeout again.
func (c *client) allowWriting() { c.writeUntil(time.Now().Add(writeTimeout)) }

// cutOffIfSlow makes a slow client's reply end at once, and reports whether it was slow.
func (c *client) cutOffIfSlow() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	since := c.writingSince
	if current := time.Since(since); since.IsZero() || current < slowWrite && c.waited+current < slowReply {
		return false
	}
	// In a busy exporter the write may be waiting only for the CPU. It then ends while we give way.
	for range yieldsForAWholeRound {
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
		if !c.writingSince.Equal(since) {
			return false
		}
	}
	c.writeUntil(time.Now())
	return true
}

func (c *client) writeUntil(deadline time.Time) {
	_ = http.NewResponseController(c.ResponseWriter).SetWriteDeadline(deadline) // It fails only on a closed connection.
}
