// Package collector scrapes inference engines when it is scraped, and serves their metrics in the unified schema.
package collector

import (
	"net/netip"
	"net/url"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
)

// Target is one engine to scrape. Only Name and URL are required.
type Target struct {
	// Name is unique among a Collector's targets.
	Name string
	// URL has a path only if that is the metrics path.
	URL *url.URL
	// Labels go on every series of the target.
	Labels model.LabelSet
	// Discovery names the source that found the target.
	Discovery string
	// Incarnation changes when another process takes over the name and URL. What was learnt is then forgotten.
	Incarnation string

	// Runtime is matched in any letter case. If it is empty or no mapping bears it, the runtime is detected.
	Runtime string
	// Optional marks a server that may have no metrics at all. If so it is asked rarely and not reported as down.
	Optional bool

	// Version is trusted and not probed.
	Version string
	// VersionURL is the server to probe, where that is not URL's.
	VersionURL *url.URL
	// StoredVersion, then DeclaredVersion, stand in once a probe has failed.
	StoredVersion, DeclaredVersion string
	// OnVersion is told each probed version. It must not block.
	OnVersion func(version string)

	// HTTPClient is nil for the default client.
	HTTPClient *promconfig.HTTPClientConfig
	// AllowedNetworks, if any, are the only addresses that are dialled, redirects included.
	AllowedNetworks []netip.Prefix
}
