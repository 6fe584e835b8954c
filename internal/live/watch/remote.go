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

// Route is where an exporter serves its live view.
const Route = "/api/v1/live"

const (
	remoteTimeout = 5 * time.Second
	maxReplySize  = 64 << 20
)

// Remote is the feed of a running exporter. Its URL may have a path prefix, and a user and password.
func Remote(exporter *url.URL) Feed {
	address := *exporter
	// People paste the address that Prometheus scrapes.
	address.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/metrics"), Route) + Route
	client := &http.Client{Timeout: remoteTimeout}
	return func(ctx context.Context) (live.Report, error) {
		report, err := fetch(ctx, client, address.String())
		if err != nil {
			return live.Report{}, fmt.Errorf("%s: %w", targeturl.Display(&address), targeturl.LeftOutOf(err))
		}
		return report, nil
	}
}

func fetch(ctx context.Context, client *http.Client, address string) (report live.Report, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return report, err
	}
	response, err := client.Do(request)
	if err != nil {
		return report, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized:
		return report, errors.New("HTTP 401; write the URL as https://user:password@host:port")
	case http.StatusNotFound:
		return report, errors.New("HTTP 404; this is an older exporter, or none. For an engine, use --target")
	default:
		return report, fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	switch {
	case err != nil:
		return report, err
	case len(body) > maxReplySize:
		return report, fmt.Errorf("the reply is over %d MiB", maxReplySize>>20)
	case json.Unmarshal(body, &report) != nil || report.Targets == nil:
		return report, errors.New("the reply is not an exporter's live view")
	default:
		return report, nil
	}
}
