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
	usualJSONSize = 128 << 10
)

var errJSONTooLarge = fmt.Errorf("the reply is over the limit for a JSON route, which is %d MiB", maxJSONSize>>20)

// jsonReply is what the mappings read in the reply of one route. The body is not kept: it may be large, and hold the engine's secrets.
type jsonReply struct {
	failed *Failure
	// asleep has an entry for each runtime whose state the reply tells.
	asleep map[*mapping.Runtime]bool
	// unloaded are the runtimes for which a refusal says that the model is not loaded.
	unloaded []*mapping.Runtime
	// routerOf is set if a state route says that the server is that runtime's router.
	routerOf *mapping.Runtime
	// loadedModels has an entry for each router whose list of models the reply is.
	loadedModels map[*mapping.RouterRoute][]string
	versions     map[mapping.VersionRoute]versionReply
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
	// The body has an account of its own, since a probe may read it beside the target's page.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	account := request.account.Another(func(cause budget.Exceeded) { cancel(cause) })
	defer account.Shrink(0)

	var picked jsonReply
	picked.failed = c.get(ctx, request.url, "application/json", func(r reply) *Failure {
		if r.length > maxJSONSize {
			return jsonTooLarge(errJSONTooLarge)
		}
		body := &chargedBody{body: io.LimitReader(r.body, maxJSONSize+1), account: account}
		start, err := io.ReadAll(io.LimitReader(body, usualJSONSize))
		if err != nil || len(start) < usualJSONSize {
			picked = request.conclude(ctx, r.status, start, err)
		} else {
			picked = request.readLarge(ctx, r.status, start, body)
		}
		return picked.failed
	})
	if exceeded, evicted := errors.AsType[budget.Exceeded](context.Cause(ctx)); evicted {
		return jsonReply{failed: OverBudget(exceeded)}
	}
	return picked
}

// readLarge reads the rest of a reply. It is joined only in its turn to be parsed, and never once the budget has refused it.
func (r jsonRequest) readLarge(ctx context.Context, status int, start []byte, body *chargedBody) (picked jsonReply) {
	pieces := [][]byte{start}
	read := func() (size int) {
		for len(pieces[len(pieces)-1]) == usualJSONSize {
			piece := bytes.NewBuffer(make([]byte, 0, usualJSONSize+bytes.MinRead))
			if _, err := piece.ReadFrom(io.LimitReader(body, usualJSONSize)); err != nil {
				picked = r.conclude(ctx, status, nil, err)
				return 0
			}
			pieces = append(pieces, piece.Bytes())
		}
		return int(body.size)
	}
	parse := func() { picked = r.conclude(ctx, status, bytes.Join(pieces, nil), nil) }
	if !body.account.LargeJSON(ctx, read, parse) {
		return jsonReply{failed: NoTurn()}
	}
	return picked
}

// conclude takes the body, and the error of reading it.
func (r jsonRequest) conclude(ctx context.Context, status int, body []byte, err error) jsonReply {
	switch {
	case errors.As(err, new(budget.Exceeded)):
		return jsonReply{failed: OverBudget(err)}
	case err != nil:
		return jsonReply{failed: brokenOff(ctx)}
	case len(body) > maxJSONSize:
		return jsonReply{failed: jsonTooLarge(errJSONTooLarge)}
	case status != http.StatusOK:
		return jsonReply{failed: badStatus(status), unloaded: r.unloadedBy(body)}
	default:
		return r.pick(jsonfield.Parse(body))
	}
}

// chargedBody charges an account for what has been read, and fails once the budget has no room for it.
type chargedBody struct {
	body    io.Reader
	account *budget.Account
	size    int64
}

func (c *chargedBody) Read(buffer []byte) (int, error) {
	const copies = 3 // In pieces, joined, and as the parser's string.
	n, err := c.body.Read(buffer)
	c.size += int64(n)
	if overBudget := c.account.Grow(copies*c.size, c.size); overBudget != nil {
		return n, overBudget
	}
	return n, err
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
func (r jsonRequest) pick(document jsonfield.Document) jsonReply {
	picked := jsonReply{
		asleep: map[*mapping.Runtime]bool{}, versions: map[mapping.VersionRoute]versionReply{}, readings: map[*mapping.JSONRoute][]mapping.Reading{},
		loadedModels: map[*mapping.RouterRoute][]string{},
	}
	for _, runtime := range r.mappings.Runtimes() {
		if runtime.State != nil {
			r.pickState(document, runtime, &picked)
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

func (r jsonRequest) pickState(document jsonfield.Document, runtime *mapping.Runtime, picked *jsonReply) {
	state, router := runtime.State, runtime.State.Router
	if sleeping, found := document.Number(state.Sleeping); found && state.Path == r.path {
		picked.asleep[runtime] = sleeping != 0
	}
	if router != nil && state.Path == r.path && document.Text(router.Field) == router.Is {
		picked.routerOf = runtime
	}
	if router != nil && router.Path == r.path {
		if names, err := router.LoadedModels(document); err == nil {
			picked.loadedModels[router] = names
		}
	}
}
