//go:build e2e

// Package drills plays outages and harmless situations through the whole chain: an engine's pages, minute by minute,
// through the real exporter and into promtool with the shipped rules. README.md describes the format.
package drills

import (
	"maps"
	"os"
	"slices"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A drill is one situation, which begins at minute 0, and what it must raise.
type drill struct {
	Situation string
	outcome   `yaml:",inline"`
	// Through has the outcome for a source of targets with which it is another. Only, if given, lists the sources that can play the drill.
	Through map[sourceName]outcome
	Only    []sourceName

	// EveryRuntime plays the servers once for each runtime, each in a namespace of its own.
	EveryRuntime bool `yaml:"every_runtime"`

	// History is how many minutes come before minute 0, and Minutes how many after it.
	History, Minutes int
	Servers          []server

	// Exporter says what becomes of the exporter that watches the servers with no sidecar.
	Exporter timeline[exporterState]
	// Config is added to its config file and the sidecars', and Flags to its command line.
	// In both, ${NAME} is a server's address.
	Config string
	Flags  []string
	// NvidiaSMI gives the exporter a stand-in for that program, with two GPUs. Each entry is a shell command that a run starts with.
	NvidiaSMI timeline[string] `yaml:"nvidia_smi"`
}

// An outcome is what a drill must raise.
type outcome struct {
	// Fires is the alert that must fire, and Within the minute by which it does on the slowest runtime.
	Fires  string
	Within int
	// Also lists the alerts that may fire besides. Any other fails the drill.
	Also []string
	// Cannot lists the runtimes on which the alert does not fire.
	Cannot []string
	// Values has what queries must give at the last minute. An entry of Through that has none takes the drill's.
	Values map[string]float64
}

// A server is an engine, or anything else that serves pages to the exporter.
type server struct {
	Name string
	// Runtime names its file in pages/.
	Runtime string
	// Model and Role are what its page says. Labels are its target's.
	Model, Role string
	Labels      map[string]string
	Shards      int
	// Target holds more keys for its entry in the config file. An Unlisted server has no entry.
	Target   map[string]yaml.Node
	Unlisted bool
	// Sidecar gives it an exporter of its own, which is gone when the server is.
	Sidecar bool
	// Launch is added to the command line by which a source finds it, and Managed has llama-swap start it.
	Launch  string
	Managed bool

	At timeline[condition]
	// Repeat starts At again after this many minutes.
	Repeat int
}

// A timeline holds each value from its minute until the next one.
type timeline[T any] map[int]T

func (l timeline[T]) at(minute int, otherwise T) T {
	value := otherwise
	for _, from := range slices.Sorted(maps.Keys(l)) {
		if from <= minute {
			value = l[from]
		}
	}
	return value
}

func (s server) isEngine() bool { return s.Runtime != "special/dcgm-exporter" }

func (s server) conditionAt(minute int) condition {
	if s.Repeat > 0 && minute > 0 {
		minute %= s.Repeat
	}
	return s.At.at(minute, healthy)
}

// A kind is one file of drills, and the severities that their alerts may have.
type kind struct {
	file       string
	severities []string
	mustPage   bool
}

var kinds = []kind{
	{"page.yml", []string{"critical", "warning", "info"}, true},
	{"warn.yml", []string{"warning", "info"}, false},
	{"quiet.yml", nil, false},
	{"gpus.yml", []string{"critical", "warning", "info"}, false},
}

func (k kind) drills(t *testing.T) []drill {
	t.Helper()
	file, err := os.Open(k.file)
	testbed.Must(t, err)
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	var drills []drill
	if err := decoder.Decode(&drills); err != nil {
		t.Fatalf("%s: %v", k.file, err)
	}
	for i := range drills {
		drills[i].setDefaults(t)
	}
	return drills
}

func (d *drill) setDefaults(t *testing.T) {
	if d.History == 0 {
		d.History = 6
	}
	if d.Minutes == 0 && d.Fires == "" {
		d.Minutes = 25
	} else if d.Minutes == 0 {
		d.Minutes = d.Within + 3
	}
	if d.EveryRuntime {
		d.Servers = forEveryRuntime(t, d.Servers)
	}
	for i := range d.Servers {
		s := &d.Servers[i]
		if s.Name == "" {
			s.Name = "engine"
		}
		if s.Runtime == "" {
			s.Runtime = "vLLM"
		}
		if s.Model == "" {
			s.Model = "chat"
		}
		s.Shards = max(s.Shards, 1)
	}
}

func forEveryRuntime(t *testing.T, servers []server) []server {
	var all []server
	for _, runtime := range runtimes(t) {
		for _, s := range servers {
			s.Name, s.Runtime = runtime+s.Name, runtime
			labels := map[string]string{"namespace": runtime}
			maps.Copy(labels, s.Labels)
			s.Labels = labels
			all = append(all, s)
		}
	}
	return all
}

func TestDrills(t *testing.T) {
	severities := alertSeverities(t)
	for _, k := range kinds {
		for _, d := range k.drills(t) {
			t.Run(d.Situation, func(t *testing.T) {
				t.Parallel()
				if k.mustPage && severities[d.Fires] != "critical" {
					t.Errorf("%s does not page", d.Fires)
				}
				for _, alert := range append(d.Also, d.Fires) {
					if alert != "" && !slices.Contains(k.severities, severities[alert]) {
						t.Errorf("%s may not expect %s, whose severity is %q", k.file, alert, severities[alert])
					}
				}
				for _, source := range d.sources() {
					t.Run(string(source), func(t *testing.T) {
						played := d.through(source)
						played.judge(t, played.play(t, source), source)
					})
				}
			})
		}
	}
}
