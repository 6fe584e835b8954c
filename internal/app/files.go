package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Inputs are the files and flags that configure the exporter.
type Inputs struct {
	// ConfigFile is empty if there is none.
	ConfigFile     string
	ConfigFlags    config.Flags
	MappingsFiles  []string
	MappingOptions mapping.Options
}

// Files is what the config and mappings files say, checked.
type Files struct {
	Config   *config.Config
	Mappings *mapping.Set

	options mapping.Options
	// server is nil until the GPUStack server's mappings have been fetched.
	server    *mapping.Layer
	userFiles []*mapping.Layer
	// empty has the paths of the files that hold nothing.
	empty []string
}

// Load reads and checks the files, for a command that runs no App.
func (in Inputs) Load() (Files, error) {
	files, err := in.read()
	if err != nil {
		return Files{}, err
	}
	return files.withServerLayer(nil)
}

// read leaves the mappings to be combined, since a user's file may build on the GPUStack server's.
func (in Inputs) read() (Files, error) {
	files := Files{options: in.MappingOptions}
	var err error
	if files.Config, err = files.readConfig(in.ConfigFile, in.ConfigFlags); err != nil {
		return Files{}, err
	}
	for _, path := range in.MappingsFiles {
		data, err := files.readFile(path)
		if err != nil {
			return Files{}, fmt.Errorf("mappings file: %w", err)
		}
		layer, err := mapping.Parse(path, data)
		if err != nil {
			return Files{}, err
		}
		files.userFiles = append(files.userFiles, layer)
	}
	return files, nil
}

func (f *Files) readConfig(path string, flags config.Flags) (*config.Config, error) {
	if path == "" {
		return config.Load("", flags)
	}
	data, err := f.readFile(path)
	if err != nil {
		return nil, fmt.Errorf("config file: %w", err)
	}
	return config.Parse(path, data, flags)
}

// readFile notes whether the file is empty.
func (f *Files) readFile(path string) ([]byte, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if root, err := yamlfile.Parse(path, data); err == nil && root.IsEmpty() { // Its own parser reports an error.
		f.empty = append(f.empty, path)
	}
	return data, nil
}

// checkNoneEmptied refuses a file that had content and now has none, as it does for a moment whenever it is rewritten in place.
func (f Files) checkNoneEmptied(inForce Files) error {
	isFirstLoad := inForce.Config == nil
	for _, path := range f.empty {
		if !isFirstLoad && !slices.Contains(inForce.empty, path) {
			return fmt.Errorf("%s is empty or has only comments, so it may be half written; if you want it empty, write {} in it", path)
		}
	}
	return nil
}

// withServerLayer combines the mappings, with the GPUStack server's between the built-in ones and the user's.
func (f Files) withServerLayer(server *mapping.Layer) (Files, error) {
	layers := []*mapping.Layer{mapping.Builtin()}
	if server != nil {
		layers = append(layers, server)
	}
	mappings, err := mapping.New(f.options, append(layers, f.userFiles...)...)
	if err != nil {
		return Files{}, err
	}
	f.server, f.Mappings = server, mappings
	return f, nil
}

// CheckRuntime returns an error for a name that the mappings lack. No name is no error.
func (f Files) CheckRuntime(name string) error {
	if name != "" && f.Mappings.Runtime(name) == nil {
		return fmt.Errorf("unknown runtime %q; the runtimes are %s", name, strings.Join(runtimeNames(f.Mappings), ", "))
	}
	return nil
}

func runtimeNames(mappings *mapping.Set) []string {
	var names []string
	for _, runtime := range mappings.Runtimes() {
		names = append(names, runtime.Name)
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return names
}

// GPUOptions are those of the config file and of --gpus.url.
func (f Files) GPUOptions() collector.GPUOptions {
	return collector.GPUOptions{GPUs: *cmp.Or(f.Config.GPUs, &config.GPUs{}), Labels: f.Config.Labels, ProcPath: f.Config.ProcPath()}
}

// StaticTargets are those of the config file and of --target.
func (f Files) StaticTargets() ([]collector.Target, error) {
	var static []collector.Target
	for _, t := range f.Config.Targets {
		if err := f.CheckRuntime(t.Runtime); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Place, err)
		}
		static = append(static, collector.Target{
			Name: t.Name, URL: t.URL.URL, Labels: t.Labels, HTTPClient: t.HTTPClient,
			Runtime: t.Runtime, Version: t.Version, VersionURL: t.VersionURL.URL, MaxRunningRequests: t.MaxRunningRequests,
			GPUs: collector.GPUClaim{Configured: t.GPUs},
		})
	}
	return static, nil
}
