package fetch

import (
	"errors"
	"fmt"
	"net/http"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// Untrusted is the error with which BeforeDial admits a request, but without credentials.
// Its text says why, and what would change that. It is shown if the server then asks for them.
type Untrusted string

func (u Untrusted) Error() string { return string(u) }

var errRedirectsElsewhere = errors.New("a redirect to another host or port is not followed for a target that was discovered or has credentials")

func hasCredentials(s promconfig.HTTPClientConfig) bool {
	return s.Authorization != nil || s.BasicAuth != nil || s.OAuth2 != nil || s.HTTPHeaders != nil || s.BearerToken != "" || s.BearerTokenFile != ""
}

// withoutCredentials keeps the TLS settings, since a server learns nothing from a client certificate that it could use elsewhere.
func withoutCredentials(s promconfig.HTTPClientConfig) promconfig.HTTPClientConfig {
	return promconfig.HTTPClientConfig{
		TLSConfig: s.TLSConfig, ProxyConfig: s.ProxyConfig, FollowRedirects: s.FollowRedirects, EnableHTTP2: s.EnableHTTP2,
	}
}

// redirectPolicy with ownPortOnly is stricter than the library, which sends credentials to any port of the same host.
func redirectPolicy(ownPortOnly bool) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, earlier []*http.Request) error {
		const maxRedirects = 5
		if len(earlier) > maxRedirects {
			return fmt.Errorf("more than %d redirects", maxRedirects)
		}
		if ownPortOnly && targeturl.HostPort(next.URL) != targeturl.HostPort(earlier[0].URL) {
			return errRedirectsElsewhere
		}
		next.Header.Del("Referer") // It would repeat the URL's query.
		return nil
	}
}
