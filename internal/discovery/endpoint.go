package discovery

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// TargetOf has what a launch says of its engine, wherever that runs.
func TargetOf(started launch.Launch) collector.Target {
	t := collector.Target{Flags: started.Flags, Role: started.Role}
	if runtime := started.Runtime; runtime != nil && !runtime.WrapsAnother {
		t.Runtime = runtime.Name
	}
	return t
}

// Overrides are the scheme and the path that a user has given in labels or annotations. Either may be empty.
type Overrides struct{ Scheme, Path string }

// URLOf takes the host:port that leads to an endpoint or, for a Unix socket, the path that does.
func URLOf(endpoint launch.Endpoint, address string, given Overrides) (*url.URL, error) {
	scheme, path := cmp.Or(given.Scheme, endpoint.Scheme()), cmp.Or(given.Path, endpoint.Path)
	if endpoint.Socket == "" {
		return URL(scheme, address, path)
	}
	u, err := targeturl.OfSocket(address)
	if err == nil {
		u.Path = path
	}
	return u, err
}

// ClientForHolder is for a server that is known to be the engine, because it was seen to hold its address.
// That is all that its certificate could prove, so unless a CA is given, one that is self-signed or has another name will do.
func ClientForHolder(given *promconfig.HTTPClientConfig, u *url.URL) *promconfig.HTTPClientConfig {
	client := *cmp.Or(given, &promconfig.DefaultHTTPClientConfig)
	if tls := client.TLSConfig; u.Scheme != "https" || tls.CA != "" || tls.CAFile != "" || tls.ServerName != "" {
		return given
	}
	client.TLSConfig.InsecureSkipVerify = true
	return &client
}

// FollowerReason is why a follower is no target.
const FollowerReason = "it is headless, so its metrics come from the node that runs the engine's API server"

// JoinPorts is strings.Join for ports.
func JoinPorts(ports []uint16, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ports), "[]"), " ", separator)
}
