package discovery

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// URL completes an address with a scheme and a metrics path, which Prometheus's conventions give apart from it.
// Either may be empty, and the address's own scheme and path win. No error repeats the address or the path.
func URL(scheme, address, path string) (*url.URL, error) {
	if scheme = strings.ToLower(cmp.Or(scheme, "http")); scheme != "http" && scheme != "https" {
		return nil, errors.New("the scheme must be http or https")
	}
	if address = strings.TrimSpace(address); address != "" && !strings.Contains(address, "://") {
		address = scheme + "://" + address
	}
	u, err := targeturl.Parse(address)
	if err != nil || path == "" || u.Path != "" {
		return u, err
	}
	page, err := url.ParseRequestURI("/" + strings.TrimPrefix(path, "/"))
	if err != nil || strings.Contains(page.Path, "://") {
		return nil, errors.New("the metrics path must be a path such as /metrics")
	}
	u.Path, u.RawPath, u.RawQuery = page.Path, page.RawPath, cmp.Or(u.RawQuery, page.RawQuery)
	return u, nil
}
