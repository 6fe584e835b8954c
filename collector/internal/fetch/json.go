package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/internal/jsonfield"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	// maxJSONSize holds SGLang's /server_info, which repeats its settings for each of hundreds of ranks.
	maxJSONSize = 4 << 20
	// usualJSONSize is how much of a reply is read without waiting for a turn.
	usualJSONSize = 64 << 10
)

var errJSONTooLarge = fmt.Errorf("the reply is over the limit for a JSON route, which is %d MiB", maxJSONSize>>20)

// jsonReply is what the mappings read in the reply of one route. The body is not kept: it may be large, and hold the engine's secrets.
type jsonReply struct {
	failed *Failure
	// asleep has an entry for each runtime whose state the reply tells.
	asleep map[*mapping.Runtime]bool
	// unloaded are the runtimes for which a refusal says that the model is not loaded.
	unloaded []*mapping.Runtime
	versions map[mapping.VersionRoute]versionReply
	// readings has an entry for each route that recognises the reply.
	readings map[*mapping.JSONRoute][]mapping.Reading
}

// memory estimates the bytes of the readings, of which a list can give thousands.
func (r jsonReply) memory() (bytes int64) {
	const perReading = 100
	for _, readings := range r.readings {
		for _, reading := range readings {
			bytes += perReading
			for _, label := range reading.Labels {
				bytes += int64(len(label.Value))
			}
		}
	}
	return bytes
}

type versionReply struct{ version, model string }

// jsonRequest asks for a URL, which is the mappings' route of this path.
type jsonRequest struct {
	url      *url.URL
	path     string
	mappings *mapping.Set
	account  *budget.Account
}

func (c *Client) getJSON(ctx context.Context, request jsonRequest) jsonReply {
	var picked jsonReply
	picked.failed = c.get(ctx, request.url, "application/json", func(r reply) *Failure {
		if r.length > maxJSONSize {
			return jsonTooLarge(errJSONTooLarge)
		}
		start, err := io.ReadAll(io.LimitReader(r.body, usualJSONSize))
		switch {
		case err != nil:
			return brokenOff(ctx)
		case len(start) < usualJSONSize:
			picked = request.pick(r.status, start)
		case !request.account.LargeJSON(ctx, func() { picked = request.readOn(ctx, r, start) }):
			return NoTurn()
		}
		return picked.failed
	})
	return picked
}

// readOn takes a reply of which the start has been read.
func (r jsonRequest) readOn(ctx context.Context, begun reply, start []byte) jsonReply {
	switch body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), begun.body), maxJSONSize+1)); {
	case err != nil:
		return jsonReply{failed: brokenOff(ctx)}
	case len(body) > maxJSONSize:
		return jsonReply{failed: jsonTooLarge(errJSONTooLarge)}
	default:
		return r.pick(begun.status, body)
	}
}

func jsonTooLarge(err error) *Failure {
	return &Failure{Reason: TooLarge, Cause: err.Error(), Advice: "Check that the URL leads to the engine."}
}

func (r jsonRequest) unloadedBy(refusal []byte) []*mapping.Runtime {
	return slices.DeleteFunc(slices.Clone(r.mappings.Runtimes()), func(runtime *mapping.Runtime) bool {
		state := runtime.State
		return state == nil || state.Unloaded == "" || !bytes.Contains(refusal, []byte(state.Unloaded))
	})
}

// pick reads for every runtime that has the route, since the engine's may not be known yet.
func (r jsonRequest) pick(status int, body []byte) jsonReply {
	if status != http.StatusOK {
		return jsonReply{failed: badStatus(status), unloaded: r.unloadedBy(body)}
	}
	document := jsonfield.Parse(body)
	picked := jsonReply{
		asleep: map[*mapping.Runtime]bool{}, versions: map[mapping.VersionRoute]versionReply{}, readings: map[*mapping.JSONRoute][]mapping.Reading{},
	}
	for _, runtime := range r.mappings.Runtimes() {
		if state := runtime.State; state != nil && state.Path == r.path {
			if sleeping, found := document.Number(state.Sleeping); found {
				picked.asleep[runtime] = sleeping != 0
			}
		}
		for _, route := range runtime.VersionRoutes {
			if route.Path == r.path {
				picked.versions[route] = versionReply{version: document.Text(route.Field), model: document.Text(route.Model)}
			}
		}
		for i := range runtime.JSONRoutes {
			route := &runtime.JSONRoutes[i]
			if route.Path != r.path {
				continue
			}
			switch readings, err := route.Read(document); {
			case errors.Is(err, mapping.ErrTooManyItems):
				return jsonReply{failed: jsonTooLarge(err)}
			case err == nil:
				picked.readings[route] = readings
			}
		}
	}
	return picked
}
