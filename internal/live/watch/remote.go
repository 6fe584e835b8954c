package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

const (
	// Route is where an exporter serves its live view.
	Route = "/api/v1/live"
	// Markdown is the type of a reply about one target, and of the error for a name that none has.
	Markdown = "text/markdown; charset=utf-8"

	remoteTimeout = 5 * time.Second
	maxReplySize  = 64 << 20
)

// Remote is the feed of a running exporter. Its URL may have a path prefix, and a user and password.
func Remote(exporter *url.URL) Feed {
	address := at(exporter, Route)
	return func(ctx context.Context) (report live.Report, err error) {
		body, _, err := fetch(ctx, address, "application/json")
		if err == nil && (json.Unmarshal(body, &report) != nil || report.Targets == nil) {
			err = errors.New("the reply is not the live view of an inference_exporter")
		}
		return report, naming(address, err)
	}
}

// RemoteText asks a running exporter for a route's Markdown about one target.
func RemoteText(ctx context.Context, exporter *url.URL, route, target string) (string, error) {
	address := at(exporter, route)
	withTarget := *address
	withTarget.RawQuery = url.Values{"target": {target}}.Encode()
	body, contentType, err := fetch(ctx, &withTarget, Markdown)
	if err == nil && contentType != Markdown {
		err = errors.New("the reply does not come from inference_exporter")
	}
	return string(body), naming(address, err)
}

func at(exporter *url.URL, route string) *url.URL {
	address := *exporter
	// People paste the address that Prometheus scrapes.
	address.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/metrics"), Route) + route
	return &address
}

func naming(address *url.URL, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", targeturl.Display(address), targeturl.LeftOutOf(err))
}

func fetch(ctx context.Context, address *url.URL, accept string) (body []byte, contentType string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, "", err
	}
	request.Header.Set("Accept", accept)
	response, err := (&http.Client{Timeout: remoteTimeout}).Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	switch status, contentType := response.StatusCode, response.Header.Get("Content-Type"); {
	case status == http.StatusUnauthorized:
		return nil, "", errors.New("HTTP 401; write the URL as https://user:password@host:port")
	case status == http.StatusNotFound && contentType == Markdown:
		return nil, "", errors.New(strings.TrimSpace(string(body)))
	case status == http.StatusNotFound:
		return nil, "", errors.New("HTTP 404; this is not an inference_exporter, or its release is too old. For an engine, use --target")
	case status != http.StatusOK:
		return nil, "", fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	case len(body) > maxReplySize:
		return nil, "", fmt.Errorf("the reply is over %d MiB", maxReplySize>>20)
	default:
		return body, contentType, err
	}
}
