package gpustack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
)

const (
	workersRoute    = "/v2/workers"
	benchmarksRoute = "/v2/benchmarks"

	// maxRows is more than maxReplySize holds of real ones.
	maxRows = 50_000
)

var errNoList = errors.New("the reply is not a list")

// Me returns the worker whose token we hold.
func (c *Client) Me(ctx context.Context) (Worker, error) {
	token, err := c.token()
	if err != nil {
		return Worker{}, err
	}
	// With any other credential the server ignores the filter, so only the field tells.
	workers, err := list[Worker](ctx, c, workersRoute, url.Values{"me": {"true"}})
	if err != nil {
		return Worker{}, err
	}
	workers = slices.DeleteFunc(workers, func(w Worker) bool { return !w.Me })
	if len(workers) == 1 {
		c.workerToken.Store(&token)
		return workers[0], nil
	}
	// The server goes on accepting the token of a worker that it has deleted.
	const advice = "it must register again: restart it, and it writes a new token"
	if last := c.workerToken.Load(); last != nil && *last == token {
		return Worker{}, errors.New("this worker was deleted on the server, so " + advice)
	}
	return Worker{}, fmt.Errorf("the server has no worker with the token in %s. If the worker was deleted on the server, %s. "+
		"If the file holds a registration token or an API key, give the worker's own worker_token", c.tokenFile, advice)
}

// Workers returns every worker that the token may see.
func (c *Client) Workers(ctx context.Context) ([]Worker, error) {
	return list[Worker](ctx, c, workersRoute, url.Values{})
}

// Instances returns every model instance that the token may see, on any worker and in any state.
func (c *Client) Instances(ctx context.Context) ([]Instance, error) {
	return list[Instance](ctx, c, InstancesRoute, url.Values{})
}

// InstancesOf asks for the instances whose main worker is this one. The server ignores in silence
// a filter that it does not know, and a proxy may drop one, so there may be others among them.
func (c *Client) InstancesOf(ctx context.Context, workerID int) ([]Instance, error) {
	return list[Instance](ctx, c, InstancesRoute, url.Values{"worker_id": {strconv.Itoa(workerID)}})
}

// Benchmarks returns every benchmark that the token may see. On GPUStack 2.0 the error matches ErrNotFound.
func (c *Client) Benchmarks(ctx context.Context) ([]Benchmark, error) {
	return list[Benchmark](ctx, c, benchmarksRoute, url.Values{})
}

type row interface{ idAndName() (id int, name string) }

// list returns all of a list or an error. It asks for one unlimited page, because paging by offset can skip a row.
func list[Row row](ctx context.Context, c *Client, route string, query url.Values) ([]Row, error) {
	query.Set("page", "-1")
	var reply envelope[Row]
	err := c.receive(ctx, get(route, query), func(body io.Reader) error {
		if err := reply.decode(json.NewDecoder(fullReader{body})); err != nil {
			return fmt.Errorf("%w: %w", errForeignReply, err)
		}
		return reply.check()
	})
	if err != nil {
		return nil, err
	}
	return reply.Items, nil
}

type envelope[Row row] struct {
	Items      []Row
	Pagination struct {
		Total *int `json:"total"`
	}
}

// decode reads one row at a time. We keep a small part of each, and the whole reply would take twice its size while it is read.
func (e *envelope[Row]) decode(decoder *json.Decoder) error {
	if err := expect(decoder, '{'); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		switch {
		case err != nil:
		case key == "items":
			err = e.decodeItems(decoder)
		case key == "pagination":
			err = decoder.Decode(&e.Pagination)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	if err := expect(decoder, '}'); err != nil {
		return err
	}
	// Reading to the end also keeps the connection.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errNoList
	}
	return nil
}

func (e *envelope[Row]) decodeItems(decoder *json.Decoder) error {
	if err := expect(decoder, '['); err != nil {
		return err
	}
	for e.Items = []Row{}; decoder.More(); {
		if len(e.Items) == maxRows {
			return fmt.Errorf("it has more rows than the limit of %d", maxRows)
		}
		var item Row
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		e.Items = append(e.Items, item)
	}
	return expect(decoder, ']')
}

// fullReader fills the buffer on each read. A json.Decoder goes over a run of blanks again after every short one.
type fullReader struct{ io.Reader }

func (f fullReader) Read(buffer []byte) (filled int, err error) {
	for n := 0; filled < len(buffer) && err == nil; filled += n {
		n, err = f.Reader.Read(buffer[filled:])
	}
	return filled, err
}

func expect(decoder *json.Decoder, delimiter json.Delim) error {
	token, err := decoder.Token()
	if err == nil && token != delimiter {
		return errNoList
	}
	return err
}

func (e envelope[Row]) check() error {
	if e.Items == nil || e.Pagination.Total == nil {
		return errNoList
	}
	return CheckWhole(e.Items, *e.Pagination.Total)
}

// CheckWhole returns an error unless items are all of a list that claims this total.
func CheckWhole[Row row](items []Row, total int) error {
	if len(items) != total {
		return fmt.Errorf("the list has %d items but says its total is %d", len(items), total)
	}
	seen := make(map[int]bool, len(items))
	for i, item := range items {
		id, name := item.idAndName()
		if id <= 0 || name == "" || seen[id] {
			return fmt.Errorf("item %d of the list has no name, or no id of its own", i+1)
		}
		seen[id] = true
	}
	return nil
}
