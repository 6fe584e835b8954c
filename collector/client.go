package collector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

var (
	errNotAllowed       = errors.New("the address is outside allowed_networks")
	errLeaksCredentials = errors.New("a redirect to another host or port is not followed with credentials")
)

// dialTimeout keeps attempts to reach a silent address from piling up.
const dialTimeout = 15 * time.Second

// retryPauses go between the attempts at a request that was reset or got a 5xx.
var retryPauses = []time.Duration{25 * time.Millisecond, 100 * time.Millisecond}

// client makes the requests to one engine.
type client struct {
	// open builds the HTTP client when it is first needed.
	open func() (*http.Client, error)

	// The library's client cannot always close its connections, so they are tracked here.
	mu          sync.Mutex
	connections map[*connection]struct{}
	dialer      net.Dialer
	lifetime    context.Context
	end         context.CancelFunc
}

func newClient(t Target) *client {
	c := &client{connections: map[*connection]struct{}{}, dialer: net.Dialer{Timeout: dialTimeout}}
	c.lifetime, c.end = context.WithCancel(context.Background())
	if networks := t.AllowedNetworks; networks != nil {
		// Control sees the address after DNS, for every connection, so neither a name nor a redirect gets around it.
		c.dialer.Control = func(_, address string, _ syscall.RawConn) error {
			dialled, err := netip.ParseAddrPort(address)
			if err != nil || !slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(dialled.Addr().Unmap()) }) {
				return errNotAllowed
			}
			return nil
		}
	}
	settings := *cmp.Or(t.HTTPClient, &promconfig.DefaultHTTPClientConfig)
	c.open = sync.OnceValues(func() (*http.Client, error) {
		built, err := promconfig.NewClientFromConfig(settings, "engine", promconfig.WithDialContextFunc(c.dial))
		if err == nil && settings.FollowRedirects {
			built.CheckRedirect = redirectPolicy(t.URL.User != nil || hasCredentials(settings))
		}
		return built, err
	})
	return c
}

func hasCredentials(s promconfig.HTTPClientConfig) bool {
	return s.Authorization != nil || s.BasicAuth != nil || s.OAuth2 != nil || s.HTTPHeaders != nil || s.BearerToken != "" || s.BearerTokenFile != ""
}

// redirectPolicy keeps credentials from another port of the same host, to which the library would send them.
func redirectPolicy(hasCredentials bool) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, earlier []*http.Request) error {
		const maxRedirects = 5
		if len(earlier) > maxRedirects {
			return fmt.Errorf("more than %d redirects", maxRedirects)
		}
		if hasCredentials && target.HostPort(next.URL) != target.HostPort(earlier[0].URL) {
			return errLeaksCredentials
		}
		next.Header.Del("Referer") // It would repeat the URL's query.
		return nil
	}
}

type connection struct {
	net.Conn
	owner *client
}

// dial goes by the client's lifetime, because net/http lets a dial outlive its request.
func (c *client) dial(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dialer.DialContext(c.lifetime, network, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.lifetime.Err(); err != nil {
		conn.Close()
		return nil, err
	}
	tracked := &connection{conn, c}
	c.connections[tracked] = struct{}{}
	return tracked, nil
}

func (c *connection) Close() error {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	delete(c.owner.connections, c)
	return c.Conn.Close()
}

func (c *client) close() {
	c.end()
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn := range c.connections {
		conn.Conn.Close()
	}
}

// reply is a response whose body is decompressed.
type reply struct {
	status int
	// length is -1 if it is not known.
	length int64
	body   io.Reader
}

// get hands the reply to read, and tries again while the failure is transient and there is time.
func (c *client) get(ctx context.Context, u *url.URL, accept string, read func(reply) *failure) *failure {
	failed := c.getOnce(ctx, u, accept, read)
	for _, pause := range retryPauses {
		if failed == nil || !failed.transient || !backoff.Sleep(ctx, pause) {
			break
		}
		failed = c.getOnce(ctx, u, accept, read)
	}
	return failed
}

func (c *client) getOnce(ctx context.Context, u *url.URL, accept string, read func(reply) *failure) *failure {
	httpClient, err := c.open()
	if err != nil {
		return noReply(ctx, err)
	}
	request := &http.Request{Method: http.MethodGet, URL: u, Header: http.Header{
		"Accept": {accept}, "User-Agent": {"inference_exporter/" + version.Version},
	}}
	response, err := httpClient.Do(request.WithContext(ctx))
	if err != nil {
		return noReply(ctx, err)
	}
	defer response.Body.Close()
	r := reply{response.StatusCode, response.ContentLength, response.Body}
	// We do not ask for compression, but a proxy may apply it anyway.
	if response.Header.Get("Content-Encoding") == "gzip" {
		if r.body, err = gzip.NewReader(response.Body); err != nil {
			return brokenOff(ctx)
		}
		r.length = -1
	}
	return read(r)
}

const (
	acceptJSON = "application/json"
	// maxJSONSize limits the reply of a version or state route.
	maxJSONSize = 4 << 20
)

func readJSONInto(ctx context.Context, body *[]byte) func(reply) *failure {
	return func(r reply) (failed *failure) {
		*body, failed = readJSON(ctx, r)
		return failed
	}
}

// readJSON returns the body of a version or state route, whatever its status. It may hold the engine's secrets.
func readJSON(ctx context.Context, r reply) ([]byte, *failure) {
	var body bytes.Buffer
	if _, err := body.ReadFrom(io.LimitReader(r.body, maxJSONSize+1)); err != nil {
		return nil, brokenOff(ctx)
	}
	if body.Len() > maxJSONSize {
		return nil, &failure{reason: reasonTooLarge, cause: "the reply is over the version and state reply limit, which is 4 MiB",
			advice: "Check that the URL leads to the engine."}
	}
	if r.status != http.StatusOK {
		return body.Bytes(), badStatus(r.status)
	}
	return body.Bytes(), nil
}
