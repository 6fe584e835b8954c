// Package collector scrapes inference engines when it is scraped, and serves their metrics in the unified schema.
package collector

import (
	"context"
	"net/netip"
	"net/url"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Target is one engine to scrape. Only Name and URL are required.
type Target struct {
	// Name is unique among a Collector's targets.
	Name string
	// URL has a path only if that is the metrics path.
	URL *url.URL
	// OtherPorts are tried while URL's refuses connections. They are for an engine whose default port depends on its version.
	OtherPorts []uint16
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

	// MaxRunningRequests, and after it Flags, give each shard's limit where the engine does not say.
	MaxRunningRequests int
	// Flags are what launch.Reader.Flags makes of the engine's command line.
	Flags []launch.Flag
	// Role is what the engine's launch says. The page's own role comes before it, and so does engine_role among the Labels.
	Role string
	// OnDemand marks an engine that a manager starts for a request and ends at will, so that its end is no outage and its start no restart.
	OnDemand bool
	// Node is the machine that the engine runs on, if its source knows. It is a label of the target's info alone.
	Node string

	// GPUs is what the target's source knows about the GPUs that it holds.
	GPUs GPUClaim
	// ModelPIDs has, for a router, the process that it has started for each model, if its source sees them.
	ModelPIDs map[string]int
	// HolderOnly marks a part of a model that holds GPUs and serves no metrics, such as its ranks on a second host.
	// It needs no URL, is never asked, and has no status and no health series.
	HolderOnly bool

	// HTTPClient is nil for the default client.
	HTTPClient *promconfig.HTTPClientConfig
	// AllowedNetworks, if any, are the only addresses that are dialled, redirects included.
	AllowedNetworks []netip.Prefix
	// OwnPortOnly refuses a redirect to another host or port, for a target that may be a stranger's. So do credentials.
	OwnPortOnly bool
	// Guard, if not nil, is asked before each connection.
	Guard Guard
}

// Guard keeps requests from a server that has taken the address of an engine which has gone.
type Guard interface {
	// Check returns an error if the address may no longer be the engine's. The target is then down, with that as the cause.
	// With an Untrusted it is still asked, but without its credentials.
	Check(ctx context.Context) error
}

// Untrusted is a Guard's error for a server that must not be sent the target's credentials.
// Its text says why, and what would change that. It is the advice if the server then asks for them.
type Untrusted = fetch.Untrusted

// fixedPart leaves out the fields that may change without making it another target.
func (t Target) fixedPart() Target {
	t.StoredVersion, t.DeclaredVersion, t.OnVersion = "", "", nil
	t.MaxRunningRequests, t.Flags, t.Node = 0, nil, ""
	t.Role, t.OnDemand = "", false
	t.GPUs, t.ModelPIDs, t.Guard = GPUClaim{}, nil, nil
	return t
}

// seriesLabels are those that every series of the target has.
func (t Target) seriesLabels() page.Labels {
	return page.LabelsOf(t.Labels).With(naming.InstanceLabel, t.Name)
}
