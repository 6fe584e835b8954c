package config

import (
	"cmp"
	"os"
	"os/exec"
	"strings"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

const (
	defaultProcPath   = "/proc"
	defaultDockerHost = "unix:///var/run/docker.sock"
)

// Processes finds engines among this host's processes.
type Processes struct {
	ProcPath         string                       `yaml:"proc_path"`
	EngineHTTPClient *promconfig.HTTPClientConfig `yaml:"engine_http_client"`
	// TrustedUsers are those whose engines are sent the credentials, beside root and the exporter's own user.
	TrustedUsers []User `yaml:"trusted_users"`
}

// Docker finds engines among the containers of a Docker daemon, or of Podman's compatible socket.
type Docker struct {
	Host             string                       `yaml:"host"`
	EngineHTTPClient *promconfig.HTTPClientConfig `yaml:"engine_http_client"`
}

// ProcPath is where the host's processes are, for all that reads them.
func (c *Config) ProcPath() string { return cmp.Or(orEmpty(c.Processes).ProcPath, defaultProcPath) }

// defaultLocalSources turns on the sections that the file has and, for --discover, those that this host has a use for.
func (c *Config) defaultLocalSources(root yamlfile.Node, discover bool) {
	if root.Key("processes").Present() || discover {
		c.Processes = &Processes{ProcPath: defaultProcPath}
	}
	host := cmp.Or(os.Getenv("DOCKER_HOST"), defaultDockerHost)
	if root.Key("docker").Present() || discover && isDaemonThere(host) {
		c.Docker = &Docker{Host: host}
	}
}

// isDaemonThere sends nothing, so it takes a TCP address at its word.
func isDaemonThere(host string) bool {
	socket, isSocket := strings.CutPrefix(host, "unix://")
	if !isSocket {
		return strings.HasPrefix(host, "tcp://")
	}
	_, err := os.Stat(socket)
	return err == nil
}

// discoverGPUs turns nvidia-smi on where it is installed, unless the file or a flag has decided.
func (c *Config) discoverGPUs(at yamlfile.Node) {
	if c.GPUs.HasSource() || !at.Key("nvidia_smi").IsEmpty() {
		return
	}
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		c.GPUs = cmp.Or(c.GPUs, &GPUs{})
		c.GPUs.NvidiaSMI = true
	}
}

func (p *Processes) check(at yamlfile.Node) error {
	if p != nil && p.ProcPath == "" {
		return at.Key("proc_path").Errorf("must not be empty")
	}
	return nil
}
