package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// DefaultGPUStackTokenFile is where a GPUStack worker keeps its token.
const DefaultGPUStackTokenFile = "/var/lib/gpustack/worker_token"

// Flags are the command-line settings. They win over the file, and Targets add to it.
type Flags struct {
	// Targets are written as [NAME=]URL.
	Targets []string
	// MaxRunningRequests is for those targets.
	MaxRunningRequests uint16
	GPUStackURL        string
	GPUStackTokenFile  string
	GPUsURL            string
	// Discover turns on processes, and docker and gpus.nvidia_smi where the socket or the program is there.
	Discover bool
}

// Load reads the file at path, or none if path is empty, and applies the flags.
func Load(path string, flags Flags) (*Config, error) {
	if path == "" {
		return Parse("flags", nil, flags)
	}
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("config file: %w", err)
	}
	return Parse(path, data, flags)
}

// Parse is Load for a file that is already read. Relative paths in it start from path's directory.
func Parse(path string, data []byte, flags Flags) (*Config, error) {
	root, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	c := defaults(root, flags.GPUStackURL != "")
	c.defaultLocalSources(root, flags.Discover)
	if err := c.decode(root, filepath.Dir(path), flags); err != nil {
		return nil, err
	}
	if flags.Discover {
		c.discoverGPUs(root.Key("gpus"))
	}
	for i, item := range root.Key("targets").Items() {
		c.Targets[i].Place = fmt.Sprintf("%s: targets[%d]", item.Place(), i)
	}
	if err := c.expandEnvironment(root); err != nil {
		return nil, err
	}
	c.resolvePaths(filepath.Dir(path))
	if err := c.apply(flags); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.check(root), c.loadHTTPClients(root, filepath.Dir(path))); err != nil {
		return nil, err
	}
	return c, nil
}

// decode leaves gpus to a parser of its own, since the order of its prices matters.
func (c *Config) decode(root yamlfile.Node, dir string, flags Flags) (err error) {
	file := struct {
		Config Config        `yaml:",inline"`
		GPUs   yamlfile.Node `yaml:"gpus"`
	}{Config: *c}
	if err := root.Decode(&file); err != nil {
		return err
	}
	*c = file.Config
	c.GPUs, err = parseGPUs(file.GPUs, dir, flags.GPUsURL)
	return err
}

// defaults has a section for each one that is on, even as a bare key.
func defaults(root yamlfile.Node, gpustackByFlag bool) *Config {
	c := &Config{Version: 1, Scrape: Scrape{}.WithDefaults()}
	if root.Key("file_sd").Present() {
		c.FileSD = &FileSD{}
	}
	if root.Key("kubernetes").Present() {
		c.Kubernetes = &Kubernetes{}
	}
	if root.Key("registration").Present() {
		c.Registration = &Registration{
			ReapTimeout:     30 * time.Second,
			GracePeriod:     5 * time.Minute,
			AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		}
	}
	if root.Key("gpustack").Present() || gpustackByFlag {
		c.GPUStack = &GPUStack{
			TokenFile:      DefaultGPUStackTokenFile,
			Mappings:       MappingsOverlay,
			WriteVersion:   true,
			ResyncInterval: 30 * time.Second,
		}
	}
	if cleanup := root.Key("cleanup"); cleanup.Present() {
		c.Cleanup = &Cleanup{
			Mode:                 CleanupReport,
			Interval:             2 * time.Minute,
			GracePeriod:          5 * time.Minute,
			BenchmarkGracePeriod: 5 * time.Minute,
			MaxDeletions:         5,
			LabelPrefix:          "runtime.gpustack.ai",
		}
		if cleanup.Key("kubernetes").Present() {
			c.Cleanup.Kubernetes = &CleanupKubernetes{}
		}
		if cleanup.Key("docker").Present() || c.Cleanup.Kubernetes == nil {
			c.Cleanup.Docker = &CleanupDocker{Host: defaultDockerHost}
		}
	}
	return c
}

func (c *Config) resolvePaths(dir string) {
	resolve := func(path *string) {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	resolve(&orEmpty(c.Processes).ProcPath)
	for i := range orEmpty(c.FileSD).Files {
		resolve(&c.FileSD.Files[i])
	}
	resolve(&orEmpty(c.Kubernetes).Kubeconfig)
	resolve(&orEmpty(c.Registration).TokenFile)
	resolve(&orEmpty(c.GPUStack).TokenFile)
	resolve(&orEmpty(orEmpty(c.Cleanup).Kubernetes).Kubeconfig)
}

// orEmpty stands in for a section that is off.
func orEmpty[Section any](section *Section) *Section { return cmp.Or(section, new(Section)) }

func (c *Config) apply(flags Flags) error {
	if flags.MaxRunningRequests > 0 && len(flags.Targets) == 0 {
		return errors.New("--target.max-running-requests is for the engines given with --target; in the config file, give a target max_running_requests")
	}
	for i, text := range flags.Targets {
		place := fmt.Sprintf("--target number %d", i+1)
		t, err := parseTargetFlag(text)
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		t.Place, t.MaxRunningRequests = place, int(flags.MaxRunningRequests)
		c.Targets = append(c.Targets, t)
	}
	for i, t := range c.Targets {
		if t.URL.URL != nil {
			c.Targets[i].Name = cmp.Or(strings.TrimSpace(t.Name), targeturl.HostPort(t.URL.URL))
		}
	}
	if flags.GPUStackURL != "" {
		if err := c.GPUStack.URL.UnmarshalText([]byte(flags.GPUStackURL)); err != nil {
			return fmt.Errorf("--gpustack.url: %w", err)
		}
	}
	if flags.GPUStackTokenFile != "" {
		if c.GPUStack == nil {
			return errors.New("--gpustack.token-file needs --gpustack.url")
		}
		c.GPUStack.TokenFile = flags.GPUStackTokenFile
	}
	return nil
}
