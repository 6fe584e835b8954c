package gpustack

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

const (
	// longestSilence is four of the server's heartbeats. A healthy stream can be silent for longer, but reconnecting does no harm.
	longestSilence = time.Minute
	maxEventSize   = 256 << 10
)

// event is a change to a row. Only instances' events are read beyond the id, which is all that a deletion may have.
type event struct {
	Type eventType `json:"type"`
	Data Instance  `json:"data"`
}

type eventType int

const (
	eventUpdated eventType = 2
	eventDeleted eventType = 3
)

// watch is a stream of hints. Its events are never believed: the server replays deleted rows and loses changes.
type watch struct {
	route string
	retry backoff.Backoff
	// newFilter returns, for one connection, a test of which events matter.
	newFilter func() func(event) bool
}

// follow keeps a watch connected until ctx ends.
func (l *loop) follow(ctx context.Context, w watch) {
	refused := false
	for {
		began, connected := time.Now(), false
		err := l.stream(ctx, w, func() {
			if refused {
				l.logger.Info("Watching the GPUStack server again", "route", w.route)
			}
			refused, connected = false, true
			l.reconnected.raise()
		})
		switch {
		case ctx.Err() != nil:
			return
		case stateOf(err) == module.Waiting:
			backoff.Sleep(ctx, tokenPoll)
			continue
		case connected:
			l.logger.Debug("A watch ended", "route", w.route, "err", err)
			if time.Since(began) > w.retry.Max {
				w.retry.Reset()
			}
		case !refused:
			refused = true
			l.logger.Warn("Cannot watch the GPUStack server; changes show only at the next periodic refresh", "err", err)
		}
		w.retry.Wait(ctx)
	}
}

// stream reads one connection to its end.
func (l *loop) stream(ctx context.Context, w watch, connected func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("silent for %s", longestSilence)) })
	defer silence.Stop()

	token, err := l.client.token()
	if err != nil {
		return err
	}
	// No filter: it would hide an instance that moves away, and a deletion that has only an id.
	body, err := l.client.open(ctx, get(w.route, url.Values{"watch": {"true"}}))
	if err != nil {
		return err
	}
	defer body.Close()
	connected()

	matters, lines := w.newFilter(), bufio.NewReaderSize(body, maxEventSize)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return err
		}
		silence.Reset(longestSilence)
		if len(line) > 0 {
			// What cannot be read, such as the pieces of an oversized event, may matter.
			var e event
			if json.Unmarshal(line, &e) != nil || matters(e) {
				l.changed.raise()
			}
		} else if now, _ := l.client.token(); now != token {
			// The stream has the old token's view, which may be of another cluster.
			return errors.New("the token changed")
		}
	}
}
