// Package config turns the exporter's config file and flags into a validated value.
// Nothing changes a Config after Load has returned it.
package config

import (
	"cmp"
	"net/netip"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/mapping"
)

// Config is the whole configuration. A nil section is off, and a nil HTTP client is the default one.
type Config struct {
	Version      int                 `yaml:"version"`
	Labels       model.LabelSet      `yaml:"labels"`
	Scrape       Scrape              `yaml:"scrape"`
	Targets      []Target            `yaml:"targets"`
	Objectives   []mapping.Objective `yaml:"objectives"`
	GPUs         *GPUs               `yaml:"-"`
	Processes    *Processes          `yaml:"processes"`
	Docker       *Docker             `yaml:"docker"`
	FileSD       *FileSD             `yaml:"file_sd"`
	Kubernetes   *Kubernetes         `yaml:"kubernetes"`
	Registration *Registration       `yaml:"registration"`
	GPUStack     *GPUStack           `yaml:"gpustack"`
	Cleanup      *Cleanup            `yaml:"cleanup"`
}

// Scrape limits what one engine may cost in one scrape. A field that is 0 means its default.
type Scrape struct {
	Timeout     time.Duration `yaml:"timeout"`
	MaxBodySize Size          `yaml:"max_body_size"`
	MaxSamples  int           `yaml:"max_samples"`
}

// WithDefaults fills in the limits that are not set.
func (s Scrape) WithDefaults() Scrape {
	return Scrape{
		Timeout:     cmp.Or(s.Timeout, 5*time.Second),
		MaxBodySize: cmp.Or(s.MaxBodySize, 32<<20),
		MaxSamples:  cmp.Or(s.MaxSamples, 200_000),
	}
}

// Target is an engine named in the file or by --target.
type Target struct {
	URL        EngineURL                    `yaml:"url"`
	Name       string                       `yaml:"name"`
	Runtime    string                       `yaml:"runtime"`
	Version    string                       `yaml:"version"`
	VersionURL URL                          `yaml:"version_url"`
	Labels     model.LabelSet               `yaml:"labels"`
	HTTPClient *promconfig.HTTPClientConfig `yaml:"http_client"`
	// MaxRunningRequests is for each shard, where the engine does not say. It is 0 if not given.
	MaxRunningRequests int `yaml:"max_running_requests"`
	// GPUs are indexes, as the GPU source counts them, or UUIDs.
	GPUs []string `yaml:"gpus"`

	// Place is where the target was named, for errors that need the mappings to be found.
	Place string `yaml:"-"`
}

// FileSD finds targets in files of Prometheus's file_sd format.
type FileSD struct {
	// Files are glob patterns.
	Files            []string                     `yaml:"files"`
	EngineHTTPClient *promconfig.HTTPClientConfig `yaml:"engine_http_client"`
}

// Kubernetes finds targets among pods.
type Kubernetes struct {
	Selector         string                       `yaml:"selector"`
	Namespaces       []string                     `yaml:"namespaces"`
	Node             string                       `yaml:"node"`
	Kubeconfig       string                       `yaml:"kubeconfig"`
	EngineHTTPClient *promconfig.HTTPClientConfig `yaml:"engine_http_client"`
	// PodLabels has, for the name of a pod's label, the name under which its value goes on the target's series.
	PodLabels map[string]string `yaml:"pod_labels"`
}

// Registration lets engines announce themselves.
type Registration struct {
	TokenFile       string         `yaml:"token_file"`
	ReapTimeout     time.Duration  `yaml:"reap_timeout"`
	GracePeriod     time.Duration  `yaml:"grace_period"`
	AllowedNetworks []netip.Prefix `yaml:"allowed_networks"`
}

// GPUStack follows the model instances of one GPUStack worker.
type GPUStack struct {
	URL              URL                          `yaml:"url"`
	TokenFile        string                       `yaml:"token_file"`
	Mappings         MappingsMode                 `yaml:"mappings"`
	WriteVersion     bool                         `yaml:"write_version"`
	ResyncInterval   time.Duration                `yaml:"resync_interval"`
	HTTPClient       *promconfig.HTTPClientConfig `yaml:"http_client"`
	EngineHTTPClient *promconfig.HTTPClientConfig `yaml:"engine_http_client"`
}

// Cleanup finds the workloads that GPUStack no longer expects. Exactly one of Docker and Kubernetes is set.
type Cleanup struct {
	Mode                 CleanupMode        `yaml:"mode"`
	Docker               *CleanupDocker     `yaml:"docker"`
	Kubernetes           *CleanupKubernetes `yaml:"kubernetes"`
	Interval             time.Duration      `yaml:"interval"`
	GracePeriod          time.Duration      `yaml:"grace_period"`
	BenchmarkGracePeriod time.Duration      `yaml:"benchmark_grace_period"`
	MaxDeletions         int                `yaml:"max_deletions"`
	LabelPrefix          string             `yaml:"label_prefix"`
}

// CleanupDocker names the daemon that runs the worker's workloads.
type CleanupDocker struct {
	Host string `yaml:"host"`
	// Exclusive confirms that no other worker uses this daemon.
	Exclusive bool `yaml:"exclusive"`
}

// CleanupKubernetes names where the worker's pods run.
type CleanupKubernetes struct {
	Namespace  string `yaml:"namespace"`
	Node       string `yaml:"node"`
	Kubeconfig string `yaml:"kubeconfig"`
}
