//go:build e2e

package drills

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/prometheus/common/model"
	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// exporterState is how Prometheus finds an exporter. One that was down or gone comes back as a new process.
type exporterState string

const (
	exporterUp   exporterState = "up"
	exporterDown exporterState = "down"
	exporterGone exporterState = "gone"
	// exporterReplaced is up, as a new process under another instance label, like a new pod.
	exporterReplaced exporterState = "replaced"
	// exporterUnheard is a gap in the data, with no sample and no staleness marker.
	exporterUnheard exporterState = "unheard"
)

// exporter is the real binary, with the servers that it watches. With a source, it is that source and the collector, in this process.
type exporter struct {
	instance string
	servers  []*liveServer
	stateAt  func(minute int) exporterState
	extra    string
	flags    []string

	// smi is nil for an exporter that has no nvidia-smi, and smiAt has what its runs start with.
	smi   *testbed.NvidiaSMI
	smiAt timeline[string]

	dir     string
	config  string
	process *testbed.Exporter
	// discovered is nil unless a source finds the servers.
	discovered *discovered
}

// play returns what Prometheus would have stored, scraping once a minute.
func (d drill) play(t *testing.T, source sourceName) *recording {
	var servers []*liveServer
	for _, s := range d.Servers {
		servers = append(servers, startServer(t, s))
	}
	exporters := d.exporters(t, servers)
	if source != static {
		exporters = discoverWith(t, source, exporters, d.Minutes)
	}
	stored := newRecording(d.History + d.Minutes + 1)
	for minute := -d.History; minute <= d.Minutes; minute++ {
		for _, s := range servers {
			s.live(t, minute)
		}
		for _, e := range exporters {
			state := e.stateAt(minute)
			if state == exporterReplaced && e.stateAt(minute-1) != state {
				stored.add(d.History+minute, e.instance, e.observe(t, minute, exporterGone))
				e.instance = "new-" + e.instance
			}
			if state != exporterUnheard {
				stored.add(d.History+minute, e.instance, e.observe(t, minute, state))
			}
		}
	}
	return stored
}

func (d drill) exporters(t *testing.T, servers []*liveServer) []*exporter {
	withAddresses := func(text string) string {
		return os.Expand(text, func(name string) string {
			i := slices.IndexFunc(servers, func(s *liveServer) bool { return s.Name == name })
			if i < 0 {
				t.Fatalf("the drill has no server named %q", name)
			}
			return servers[i].address
		})
	}
	shared := &exporter{instance: "node:10152", dir: t.TempDir(), extra: withAddresses(d.Config)}
	shared.stateAt = func(minute int) exporterState { return d.Exporter.at(minute, exporterUp) }
	if d.NvidiaSMI != nil {
		const table = "index, uuid, pci.bus_id, utilization.gpu\n0, GPU-a, 00000000:0B:00.0, 90\n1, GPU-b, 00000000:3B:00.0, 90\n"
		shared.smi, shared.smiAt = testbed.NewNvidiaSMI(t, table, ""), d.NvidiaSMI
	}
	for _, flag := range d.Flags {
		shared.flags = append(shared.flags, withAddresses(flag))
	}
	var exporters []*exporter
	for _, s := range servers {
		if !s.Sidecar {
			shared.servers = append(shared.servers, s)
			continue
		}
		sidecar := &exporter{instance: s.Name + ":10152", dir: t.TempDir(), servers: []*liveServer{s}, extra: shared.extra}
		sidecar.stateAt = func(minute int) exporterState {
			if s.conditionAt(minute).State == gone {
				return exporterGone
			}
			return exporterUp
		}
		exporters = append(exporters, sidecar)
	}
	if len(exporters) == 0 || slices.ContainsFunc(shared.servers, func(s *liveServer) bool { return !s.Unlisted }) {
		exporters = append(exporters, shared)
	}
	return exporters
}

// observe returns the samples of one scrape, with Prometheus's own up.
func (e *exporter) observe(t *testing.T, minute int, state exporterState) testbed.Page {
	up := func(value model.SampleValue) *model.Sample {
		return &model.Sample{Metric: model.Metric{model.MetricNameLabel: "up"}, Value: value}
	}
	if state == exporterDown || state == exporterGone {
		e.stop()
	}
	switch state {
	case exporterUp, exporterReplaced:
		if e.discovered != nil {
			return append(e.discovered.scrape(t, minute, e.isAnyBusy(minute)), up(1))
		}
		e.configure(t, minute)
		return append(e.scrape(t, minute), up(1))
	case exporterDown:
		return testbed.Page{up(0)}
	case exporterGone:
		return nil
	default:
		t.Fatalf("unknown state of an exporter: %q", state)
		return nil
	}
}

func (e *exporter) stop() {
	if e.process != nil {
		e.process.Stop()
		e.process = nil
	}
	if e.discovered != nil {
		e.discovered.stop()
	}
}

func (e *exporter) isAnyBusy(minute int) bool {
	return slices.ContainsFunc(e.servers, func(s *liveServer) bool { return s.conditionAt(minute).State == busy })
}

// writeConfig lists the servers that are targets at this minute.
func (e *exporter) writeConfig(t *testing.T, minute int, timeout string) (path string, changed bool) {
	type target struct {
		Name, URL string
		Labels    map[string]string    `yaml:",omitempty"`
		More      map[string]yaml.Node `yaml:",inline"`
	}
	var file struct{ Targets []target }
	for _, s := range e.servers {
		if !s.Unlisted && s.conditionAt(minute).State != gone {
			file.Targets = append(file.Targets, target{s.Name, s.address, s.Labels, s.Target})
		}
	}
	targets, err := yaml.Marshal(file)
	testbed.Must(t, err)
	earlier := e.config
	e.config = "scrape: {timeout: " + timeout + "}\n" + string(targets) + e.extra
	return testbed.WriteFile(t, e.dir, "config.yml", e.config), e.config != earlier
}

// configure starts the exporter, or reloads it if its targets have changed.
func (e *exporter) configure(t *testing.T, minute int) {
	path, changed := e.writeConfig(t, minute, "30s")
	if e.process != nil && !changed {
		return
	}
	if e.process == nil {
		start := testbed.StartExporter
		if e.smi != nil {
			start = e.smi.StartExporter
		}
		e.process = start(t, slices.Concat(e.flags, []string{"--config.file", path, "--web.enable-lifecycle"})...)
		return
	}
	status, body, err := testbed.Request(http.MethodPost, e.process.URL("/-/reload"), "", nil)
	if err != nil || status != http.StatusOK {
		t.Fatalf("reload at minute %d: %d %s %v", minute, status, body, err)
	}
}

func (e *exporter) scrape(t *testing.T, minute int) testbed.Page {
	header := http.Header{}
	if e.isAnyBusy(minute) {
		header.Set("X-Prometheus-Scrape-Timeout-Seconds", "0.05")
	}
	if e.smi != nil {
		e.smi.Before(e.smiAt.at(minute, ""))
	}
	status, body, err := testbed.Request(http.MethodGet, e.process.URL("/metrics"), "", header)
	if err != nil || status != http.StatusOK {
		t.Fatalf("scrape at minute %d: %d %v", minute, status, err)
	}
	return testbed.ParsePage(t, body)
}
