package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const demoBanner = `
Demo: %d simulated engines, on simulated GPUs. No number here comes from a real one.
%[3]s

  Status page      %[2]s/
  Unified metrics  %[2]s/metrics
  Engines' own     %[2]s/metrics/raw

Stop with Ctrl-C.

`

func incidentNames() (names []string) {
	for _, incident := range enginesim.Incidents {
		names = append(names, incident.Name)
	}
	return names
}

func (in *invocation) demoCommand(parser *kingpin.Application) command {
	names := incidentNames()
	help := "Simulate an incident on the engine " + enginesim.IncidentEngine + "."
	for _, incident := range enginesim.Incidents {
		help += fmt.Sprintf(" With %s, the engine %s.", incident.Name, incident.Description)
	}
	clause := parser.Command("demo", "Serve the metrics of simulated engines: healthy ones, or with --incident "+strings.Join(names, ", ")+".")
	incident := clause.Flag("incident", help).PlaceHolder("NAME").Enum(names...)
	run := func(ctx context.Context) error {
		return in.withDemo(*incident, func(simulation app.Simulation, state string) error { return in.serveDemo(ctx, simulation, state) })
	}
	return command{clause, run, 1}
}

// withDemo runs the simulation for as long as use takes. It tells use of the incident, in a sentence.
func (in *invocation) withDemo(incidentName string, use func(simulation app.Simulation, state string) error) error {
	fleet, trouble := enginesim.Fleet(), enginesim.Trouble{}
	state := "All are healthy. See demo --help for the incidents that it can show."
	for _, incident := range enginesim.Incidents {
		if incident.Name == incidentName {
			trouble, state = incident.Trouble, fmt.Sprintf("Incident: %s %s.", enginesim.IncidentEngine, incident.Description)
		}
	}

	marked, clock := model.LabelSet{"simulated": "true"}, newDemoClock()
	simulation := app.Simulation{Labels: marked, Clock: clock.now, Rehearse: func(c *collector.Collector) {
		clock.catchUp(func(behind time.Duration) {
			if behind == incidentAge {
				fleet[enginesim.IncidentEngine].SetTrouble(trouble)
			}
			// Together, so that they share one paced request to the GPU source.
			var scrapes sync.WaitGroup
			for name := range fleet {
				scrapes.Go(func() { _, _ = c.Scrape(context.Background(), name) }) // A failure shows as a target that is down.
			}
			scrapes.Wait()
		})
	}}
	for name, engine := range fleet {
		engine.SetClock(clock.now)
		address, stop, err := serveSimulated(engine)
		if err != nil {
			return err
		}
		defer stop()
		simulation.Targets = append(simulation.Targets, collector.Target{
			Name: name, URL: address, Labels: marked, GPUs: collector.GPUClaim{Configured: enginesim.GPUsOf(name)},
			MaxRunningRequests: enginesim.MaxRunning,
		})
	}
	address, stop, err := serveSimulated(enginesim.NewGPUs(fleet))
	if err != nil {
		return err
	}
	defer stop()
	simulation.GPUs = config.GPUs{URL: config.URL{URL: address}, Prices: []mapping.Price{{Model: "*", PerHour: enginesim.GPUPrice}}}
	return use(simulation, state)
}

// incidentAge is how long an incident has lasted when the demo opens, as it would have when someone is paged.
const incidentAge = 2 * time.Minute

// demoClock starts in the past, so that the demo opens with the minutes of scrapes that an estimate of capacity takes.
type demoClock struct{ behind atomic.Int64 }

func newDemoClock() *demoClock {
	var c demoClock
	c.behind.Store(int64(6 * time.Minute))
	return &c
}

func (c *demoClock) now() time.Time { return time.Now().Add(-time.Duration(c.behind.Load())) }

// catchUp moves the clock on to the present, with a scrape at each interval before that.
func (c *demoClock) catchUp(scrape func(behind time.Duration)) {
	const interval = 15 * time.Second
	for ; c.behind.Load() > 0; c.behind.Add(-int64(interval)) {
		scrape(time.Duration(c.behind.Load()))
	}
}

func serveSimulated(handler http.Handler) (address *url.URL, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // A failure shows as a target or source that is down.
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}, func() { server.Close() }, nil
}

func (in *invocation) serveDemo(ctx context.Context, simulation app.Simulation, state string) error {
	var once sync.Once
	return in.serve(ctx, simulation, func(exporter *app.App, address net.Addr) {
		once.Do(func() {
			// The status page opens with the last scrape, and the demo has no Prometheus.
			_, _ = exporter.Collector().Scrape(ctx, "")
			fmt.Fprintf(in.Stdout, demoBanner, len(simulation.Targets), in.scheme()+"://"+browsable(address), state)
		})
	})
}

func browsable(address net.Addr) string {
	if tcp, isTCP := address.(*net.TCPAddr); isTCP && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("localhost:%d", tcp.Port)
	}
	return address.String()
}
