// Package fetch is all the HTTP with one engine: the client, finding its routes, probes, and what to say of a failure.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

var errNotAllowed = errors.New("the address is outside allowed_networks")

// dialTimeout keeps attempts to reach a silent address from piling up.
const dialTimeout = 15 * time.Second

// socketHost is the host that a request over a Unix socket names.
const socketHost = "localhost"

// retryPauses go between the attempts at a request that was reset or got a 5xx.
var retryPauses = []time.Duration{25 * time.Millisecond, 100 * time.Millisecond}

// Server says how to reach an engine, or another server with a metrics page.
type Server struct {
	URL *url.URL
	// OtherPorts are tried while URL's refuses connections.
	OtherPorts []uint16
	// HTTPClient is nil for the default client.
	HTTPClient *promconfig.HTTPClientConfig
	// AllowedNetworks, if any, are the only addresses that are dialled.
	AllowedNetworks []netip.Prefix
	// OwnPortOnly refuses a redirect to another host or port. So do credentials.
	OwnPortOnly bool
	// BeforeDial, if not nil, may refuse a new connection or, with an Untrusted, only the credentials.
	BeforeDial func(context.Context) error
}

// Client makes the requests to one server.
type Client struct {
	server Server
	limit  *Connections
	dialer net.Dialer
	// lifetime ends when the client is closed.
	lifetime context.Context
	end      context.CancelFunc
	// dialled counts the connections made, and waitingForFile those that wait for the limit on open files.
	dialled, waitingForFile atomic.Int64
	// answered is set if the last request that reached the server got a reply.
	answered atomic.Bool

	mu sync.Mutex
	// These two share no connection, so credentials go only over one that BeforeDial has admitted in full.
	withCredentials, anonymous *http.Client
	// The library's client cannot always close its connections, so they are tracked here.
	connections map[*connection]struct{}
}

// NewClient opens nothing yet. Close it when done.
func NewClient(server Server, limit *Connections) *Client {
	c := &Client{server: server, limit: limit, connections: map[*connection]struct{}{}, dialer: net.Dialer{Timeout: dialTimeout}}
	c.lifetime, c.end = context.WithCancel(context.Background())
	if server.AllowedNetworks != nil {
		// Control sees the address after DNS, for every connection, so neither a name nor a redirect gets around it.
		c.dialer.Control = func(_, address string, _ syscall.RawConn) error { return checkAllowed(address, server.AllowedNetworks) }
	}
	return c
}

func checkAllowed(address string, networks []netip.Prefix) error {
	dialled, err := netip.ParseAddrPort(address)
	if err != nil || !slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(dialled.Addr().Unmap()) }) {
		return errNotAllowed
	}
	return nil
}

// httpClient builds a client when it is first needed. A failure is not remembered: a missing CA file may be back in a moment.
func (c *Client) httpClient(anonymous bool) (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	settings, kept := *cmp.Or(c.server.HTTPClient, &promconfig.DefaultHTTPClientConfig), &c.withCredentials
	ownPortOnly := c.server.OwnPortOnly || c.server.URL.User != nil || hasCredentials(settings)
	if anonymous = anonymous || !hasCredentials(settings); anonymous {
		settings, kept = withoutCredentials(settings), &c.anonymous
	}
	if targeturl.IsSocket(c.server.URL) {
		settings.ProxyConfig = promconfig.ProxyConfig{}
	}
	if *kept != nil {
		return *kept, nil
	}
	// A dial goes by the client's lifetime, because net/http lets it outlive its request.
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		return c.dial(network, address, anonymous)
	}
	built, err := promconfig.NewClientFromConfig(settings, "engine", promconfig.WithDialContextFunc(dial))
	if err != nil {
		return nil, err
	}
	if settings.FollowRedirects {
		built.CheckRedirect = redirectPolicy(ownPortOnly)
	}
	*kept = built
	return built, nil
}

type connection struct {
	net.Conn
	owner *Client
	// release gives back its place among all connections.
	release func()
}

func (c *Client) dial(network, address string, anonymous bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(c.lifetime, dialTimeout)
	defer cancel()
	c.waitingForFile.Add(1)
	release, err := c.limit.acquire(ctx, c.answered.Load())
	c.waitingForFile.Add(-1)
	if err != nil {
		return nil, syscall.EMFILE
	}
	conn, err := c.connect(network, address, anonymous)
	if err != nil {
		release()
		return nil, err
	}
	c.dialled.Add(1)
	tracked := &connection{conn, c, release}
	c.mu.Lock()
	c.connections[tracked] = struct{}{}
	c.mu.Unlock()
	if err := c.lifetime.Err(); err != nil {
		tracked.Close()
		return nil, err
	}
	return tracked, nil
}

func (c *Client) connect(network, address string, anonymous bool) (net.Conn, error) {
	if c.server.BeforeDial != nil {
		err := c.server.BeforeDial(c.lifetime)
		_, isUntrusted := errors.AsType[Untrusted](err)
		if isAdmitted := err == nil || isUntrusted && anonymous; !isAdmitted {
			return nil, err
		}
	}
	if address == socketHost+":80" && targeturl.IsSocket(c.server.URL) {
		network, address = "unix", c.server.URL.Host
	}
	conn, err := c.dialer.DialContext(c.lifetime, network, address)
	for _, port := range c.server.OtherPorts {
		if errors.Is(err, syscall.ECONNREFUSED) && address == targeturl.HostPort(c.server.URL) {
			conn, err = c.dialer.DialContext(c.lifetime, network, net.JoinHostPort(c.server.URL.Hostname(), strconv.Itoa(int(port))))
		}
	}
	return conn, err
}

func (c *connection) Close() error {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	if _, open := c.owner.connections[c]; open {
		delete(c.owner.connections, c)
		defer c.release()
	}
	return c.Conn.Close()
}

// Close ends all requests and connections.
func (c *Client) Close() {
	c.end()
	c.mu.Lock()
	open := slices.Collect(maps.Keys(c.connections))
	c.mu.Unlock()
	for _, conn := range open {
		conn.Close()
	}
}

// reply is a response whose body is decompressed.
type reply struct {
	status int
	header http.Header
	// length is -1 if it is not known.
	length int64
	// endsByClosing says that only the connection's end marks the body's, so that HTTP cannot tell a cut body from a whole one.
	endsByClosing bool
	body          io.Reader
}

// withRetries tries again while the failure may pass at once and there is time.
func withRetries(ctx context.Context, try func() *Failure) *Failure {
	failed := try()
	for _, pause := range retryPauses {
		if failed == nil || !failed.retryable || !backoff.Sleep(ctx, pause) {
			break
		}
		failed = try()
	}
	return failed
}

// get makes one request and hands its reply to read.
func (c *Client) get(ctx context.Context, u *url.URL, accept string, read func(reply) *Failure) *Failure {
	response, err := c.send(ctx, u, accept, false)
	whyAnonymous, isUntrusted := errors.AsType[Untrusted](err)
	if isUntrusted {
		response, err = c.send(ctx, u, accept, true)
	}
	if errors.Is(err, syscall.EMFILE) || err != nil && c.waitingForFile.Load() > 0 {
		return outOfFiles(c.limit.fileLimit)
	}
	c.answered.Store(err == nil)
	if err != nil {
		return noReply(ctx, err)
	}
	defer response.Body.Close()
	r := reply{status: response.StatusCode, header: response.Header, length: response.ContentLength, body: response.Body}
	r.endsByClosing = r.length < 0 && response.ProtoMajor == 1 && len(response.TransferEncoding) == 0
	// We do not ask for compression, but a proxy may apply it anyway.
	if response.Header.Get("Content-Encoding") == "gzip" {
		if r.body, err = gzip.NewReader(response.Body); err != nil {
			return brokenOff(ctx)
		}
		r.length, r.endsByClosing = -1, false
	}
	failed := read(r)
	if isUntrusted && failed != nil && failed.Reason == Auth {
		failed.Advice = string(whyAnonymous)
	}
	return failed
}

func (c *Client) send(ctx context.Context, u *url.URL, accept string, anonymous bool) (*http.Response, error) {
	httpClient, err := c.httpClient(anonymous)
	if err != nil {
		return nil, err
	}
	if targeturl.IsSocket(u) {
		u = new(*u)
		u.Scheme, u.Host = "http", socketHost
	}
	request := &http.Request{Method: http.MethodGet, URL: u, Close: c.limit.scarce.Load(), Header: http.Header{
		"Accept": {accept}, "User-Agent": {"inference_exporter/" + version.Version},
	}}
	return httpClient.Do(request.WithContext(ctx))
}
