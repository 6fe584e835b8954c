package gpustack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// pathCheckTimeout is what GPUStack's server allows a worker for the same question.
const pathCheckTimeout = 15 * time.Second

// ErrPathAbsent means that every worker in question answered, and none has the path.
var ErrPathAbsent = errors.New("the path does not exist")

// Selector says which worker is wanted. At least one of WorkerID and Path is set.
type Selector struct {
	WorkerID int
	Path     string
	// RegistrationTokenFile is needed with Path. It is the only token that all of a cluster's workers take.
	RegistrationTokenFile string
}

// FindWorker returns the worker with the id, if any is given, that has the path, if any is given.
func (c *Client) FindWorker(ctx context.Context, s Selector) (Worker, error) {
	workers, err := c.Workers(ctx)
	if err != nil {
		return Worker{}, fmt.Errorf("could not list the workers with --gpustack.token-file: %w", err)
	}
	wanted := slices.DeleteFunc(slices.Clone(workers), func(w Worker) bool { return s.WorkerID != 0 && w.ID != s.WorkerID })
	switch {
	case len(wanted) == 0 && s.WorkerID != 0:
		return Worker{}, fmt.Errorf("the server has no worker with id %d", s.WorkerID)
	case len(wanted) == 0:
		return Worker{}, ErrPathAbsent
	case s.Path == "":
		return wanted[0], nil
	}

	// The list has other clusters' workers too, before 2.2 and with an administrator's key. They must not be sent this cluster's token.
	cluster, err := ownCluster(workers, wanted)
	if err != nil {
		return Worker{}, err
	}
	if wanted = slices.DeleteFunc(wanted, func(w Worker) bool { return w.ClusterID != cluster }); len(wanted) == 0 {
		return Worker{}, fmt.Errorf("worker %d is in another cluster, so it is not sent this cluster's registration token", s.WorkerID)
	}
	if _, err := setting.ReadToken(s.RegistrationTokenFile); err != nil {
		return Worker{}, err
	}
	return s.firstWithPath(ctx, wanted)
}

// ownCluster is that of the worker whose token listed the workers. With any other token, all the wanted workers must be in one cluster.
func ownCluster(workers, wanted []Worker) (int, error) {
	if me := slices.IndexFunc(workers, func(w Worker) bool { return w.Me }); me >= 0 {
		return workers[me].ClusterID, nil
	}
	if slices.ContainsFunc(wanted, func(w Worker) bool { return w.ClusterID != wanted[0].ClusterID }) {
		return 0, errors.New("the server has several clusters, and --gpustack.token-file does not say which is yours; use a worker's token, or --worker-id")
	}
	return wanted[0].ClusterID, nil
}

func (s Selector) firstWithPath(ctx context.Context, workers []Worker) (Worker, error) {
	ctx, cancel := backoff.Within(ctx, pathCheckTimeout)
	defer cancel()
	var (
		asking   sync.WaitGroup
		found    = make(chan Worker, len(workers))
		failures = make([]error, len(workers))
	)
	for i, worker := range workers {
		asking.Go(func() {
			switch exists, err := s.existsOn(ctx, worker); {
			case err != nil:
				failures[i] = fmt.Errorf("could not ask worker %q (id %d): %w", worker.Name, worker.ID, err)
			case exists:
				found <- worker
				cancel()
			}
		})
	}
	asking.Wait()
	if len(found) > 0 {
		return <-found, nil
	}
	if err := errors.Join(failures...); err != nil {
		return Worker{}, err
	}
	return Worker{}, ErrPathAbsent
}

// direct reaches workers through no proxy, and takes the token nowhere else.
var direct = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// URL is the address of a worker's API or of an engine, from the host and port that the server gives.
func URL(host string, port int) (*url.URL, error) {
	address, err := targeturl.Parse(net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil || !strings.EqualFold(address.Hostname(), host) {
		return nil, fmt.Errorf("host %q and port %d are not an address", host, port)
	}
	return address, nil
}

func (s Selector) existsOn(ctx context.Context, worker Worker) (bool, error) {
	address, err := URL(cmp.Or(worker.AdvertiseAddress, worker.IP), worker.Port)
	if err != nil {
		return false, err
	}
	return (&Client{server: address, tokenFile: s.RegistrationTokenFile, http: direct}).hasPath(ctx, s.Path)
}

// hasPath is for a client that is aimed at a worker.
func (c *Client) hasPath(ctx context.Context, path string) (bool, error) {
	r := get("/files/file-exists", url.Values{"path": {path}})
	reply, err := fetch[struct {
		Exists *bool `json:"exists"`
	}](ctx, c, r)
	switch {
	case errors.Is(err, ErrNotFound):
		return false, fmt.Errorf("%w; this needs GPUStack 2.1 or later on the worker", err)
	case err != nil:
		return false, err
	case reply.Exists == nil:
		return false, r.failed(errForeignReply)
	}
	return *reply.Exists, nil
}
