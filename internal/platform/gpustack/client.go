// Package gpustack is a client of GPUStack's API, for releases 2.0 to 2.2.
package gpustack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

const (
	// maxReplySize holds a list of about 40,000 instances.
	maxReplySize   = 64 << 20
	requestTimeout = 30 * time.Second
)

var (
	// ErrNotFound matches a 404, whether the object or the whole route is missing.
	ErrNotFound error = statusError(http.StatusNotFound)
	// ErrNoToken says that the token file does not exist. The worker writes it once it has registered.
	ErrNoToken = errors.New("no token")

	errForeignReply = errors.New("the reply is not what GPUStack sends")
)

// statusError leaves out the reply's body, which may echo the request or hold SQL.
type statusError int

func (s statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("answered %d %s", int(s), http.StatusText(int(s))))
	switch {
	case s == http.StatusUnauthorized || s == http.StatusForbidden:
		return text + "; check the token file"
	case s/100 == 3:
		return text + "; redirects are not followed, so give the final URL"
	}
	return text
}

// StatusOf is the HTTP status that a request was refused with, or 0.
func StatusOf(err error) int {
	status, _ := errors.AsType[statusError](err)
	return int(status)
}

// Client asks a GPUStack server. It caches nothing, and reads the token file for each request, so it follows a new token.
// No error holds the token or a reply.
type Client struct {
	server    *url.URL
	tokenFile string
	http      *http.Client
	// workerToken is the last token that the server took for a worker's.
	workerToken atomic.Pointer[string]
}

// NewClient uses the URL, token file and HTTP client of the settings. It sends nothing.
func NewClient(settings *config.GPUStack) (*Client, error) {
	options := promconfig.DefaultHTTPClientConfig
	if settings.HTTPClient != nil {
		options = *settings.HTTPClient
	}
	if options.Authorization != nil || options.BasicAuth != nil || options.OAuth2 != nil || settings.URL.User != nil {
		return nil, errors.New("the exporter authenticates only with the token in token_file; remove the other credentials from url and http_client")
	}
	// A redirect would take the token elsewhere, and may turn a PUT into a GET that seems to succeed.
	options.FollowRedirects = false
	client, err := promconfig.NewClientFromConfig(options, "gpustack")
	if err != nil {
		return nil, fmt.Errorf("http_client: %w", err)
	}
	server := *settings.URL.URL
	server.Path, server.RawPath = strings.TrimSuffix(strings.TrimRight(server.Path, "/"), "/v2"), ""
	return &Client{server: &server, tokenFile: settings.TokenFile, http: client}, nil
}

// Close drops idle connections. The client stays usable.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request is a call to one route.
type request struct {
	method, route string
	query         url.Values
	body          []byte
}

func get(route string, query url.Values) request {
	return request{method: http.MethodGet, route: route, query: query}
}

func (r request) failed(err error) error { return fmt.Errorf("%s %s: %w", r.method, r.route, err) }

func (c *Client) token() (string, error) {
	token, err := setting.ReadToken(c.tokenFile)
	if err != nil && c.tokenFile == config.DefaultGPUStackTokenFile {
		err = fmt.Errorf("%s: %w", c.tokenFile, err) // This name is no secret.
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: %w", ErrNoToken, err)
	}
	return token, err
}

// open returns the body of a 200.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	address := c.server.JoinPath(r.route)
	address.RawQuery = r.query.Encode()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, r.failed(targeturl.LeftOutOf(err))
	}
	outgoing.Header.Set("Authorization", "Bearer "+token)
	outgoing.Header.Set("User-Agent", "inference_exporter")
	outgoing.Header.Set("Cache-Control", "no-cache")
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, r.failed(targeturl.LeftOutOf(err))
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, r.failed(statusError(response.StatusCode))
	}
	return response.Body, nil
}

// receive hands the body of a 200 to consume.
func (c *Client) receive(ctx context.Context, r request, consume func(body io.Reader) error) error {
	ctx, cancel := backoff.Within(ctx, requestTimeout)
	defer cancel()
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	limited := &io.LimitedReader{R: body, N: maxReplySize + 1}
	switch err := consume(limited); {
	case limited.N == 0:
		return r.failed(fmt.Errorf("the reply is larger than the GPUStack reply size limit of %d MiB", maxReplySize>>20))
	case err != nil && ctx.Err() != nil:
		return r.failed(context.Cause(ctx))
	case err != nil:
		return r.failed(err)
	default:
		return nil
	}
}

// read returns the whole body of a 200.
func (c *Client) read(ctx context.Context, r request) (reply []byte, err error) {
	err = c.receive(ctx, r, func(body io.Reader) (err error) {
		reply, err = io.ReadAll(body)
		return err
	})
	return reply, err
}

// fetch decodes the body of a 200.
func fetch[Reply any](ctx context.Context, c *Client, r request) (reply Reply, err error) {
	body, err := c.read(ctx, r)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, r.failed(fmt.Errorf("%w: %w", errForeignReply, err))
	}
	return reply, nil
}
