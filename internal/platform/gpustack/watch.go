package gpustack

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"
)

// The routes that can be watched.
const (
	InstancesRoute = "/v2/model-instances"
	ModelsRoute    = "/v2/models"
	BackendsRoute  = "/v2/inference-backends"
)

const (
	// longestSilence is four of the server's heartbeats. A healthy stream can be silent for longer, but reconnecting does no harm.
	longestSilence = time.Minute
	// maxEventSize bounds the memory for one event. A larger one is not decoded, but still causes a refresh.
	maxEventSize = 256 << 10
)

// Event says that a row may have changed. It is only a reason to list again: the server replays deleted rows, and loses changes.
type Event struct {
	Type EventType `json:"type"`
	// Data means nothing beyond its ID on any route but the instances'. A deletion may have no more than that either.
	Data Instance `json:"data"`
}

// EventType is what happened to a row.
type EventType int

// The types of event. The server sends all but Unreadable, which stands for a line such as a piece of an oversized event.
const (
	Unreadable EventType = iota
	Created
	Updated
	Deleted
)

// Watch reads one connection to a route's events to its end. It returns an error only if that could not be opened.
func (c *Client) Watch(ctx context.Context, route string, connected func(), handle func(Event)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("silent for %s", longestSilence)) })
	defer silence.Stop()

	token, err := c.token()
	if err != nil {
		return err
	}
	// No filter: it would hide an instance that moves away, and a deletion that has only an id.
	body, err := c.open(ctx, get(route, url.Values{"watch": {"true"}}))
	if err != nil {
		return err
	}
	defer body.Close()
	connected()

	lines := bufio.NewReaderSize(body, maxEventSize)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return nil
		}
		silence.Reset(longestSilence)
		if len(line) > 0 {
			handle(decodeEvent(line))
		} else if now, _ := c.token(); now != token {
			return nil // The stream has the old token's view, which may be of another cluster.
		}
	}
}

func decodeEvent(line []byte) Event {
	var event Event
	if json.Unmarshal(line, &event) != nil {
		return Event{Type: Unreadable}
	}
	return event
}
