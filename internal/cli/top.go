package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/internal/top"
)

const (
	shortestWindow, longestWindow = time.Second, 10 * time.Minute
	// discoveryPatience is how long top waits for its sources' first answers. One that is later shows as waiting.
	discoveryPatience = 5 * time.Second
)

// viewer is the top command.
type viewer struct {
	*invocation
	once, demo                 bool
	window                     time.Duration
	output, exporter, incident string
}

func (in *invocation) topCommand(parser *kingpin.Application) command {
	v := &viewer{invocation: in}
	clause := parser.Command("top", "Show the engines' load, speed and troubles in the terminal. With no targets it implies --discover.")
	clause.Flag("once", "Watch for one window and print. Exits with 0 if nothing is wrong, 1 on any finding, and 2 on an error.").BoolVar(&v.once)
	clause.Flag("window", "How far back rates and findings look.").Default(history.DefaultWindow.String()).DurationVar(&v.window)
	clause.Flag("output", "text, or json, which implies --once.").Default("text").EnumVar(&v.output, "text", "json")
	clause.Flag("exporter", "Show this running exporter's view, instead of asking the engines.").PlaceHolder("URL").StringVar(&v.exporter)
	clause.Flag("demo", "Show simulated engines.").BoolVar(&v.demo)
	clause.Flag("incident", "Show the demo with this trouble; see demo --help.").PlaceHolder("NAME").EnumVar(&v.incident, incidentNames()...)
	return command{clause, v.run, 2}
}

func (v *viewer) run(ctx context.Context) error {
	v.demo = v.demo || v.incident != ""
	switch {
	case v.window < shortestWindow || v.window > longestWindow:
		return fmt.Errorf("--window must be from %s to %s", figure.Duration(shortestWindow), figure.Duration(longestWindow))
	case v.exporter != "" && (v.demo || v.inputs.ConfigFile != "" || v.inputs.ConfigFlags.Discover || len(v.inputs.ConfigFlags.Targets) > 0):
		return errors.New("--exporter shows that exporter's own targets, so it goes without --target, --discover, --config.file and --demo")
	case v.exporter != "":
		return v.showExporter(ctx)
	case v.demo:
		return v.withDemo(v.incident, func(simulated app.Simulation, _ string) error { return v.showEngines(ctx, simulated) })
	default:
		return v.showEngines(ctx, app.Simulation{})
	}
}

func (v *viewer) showExporter(ctx context.Context) error {
	address, err := targeturl.Parse(v.exporter)
	if err != nil {
		return fmt.Errorf("--exporter: %w", err)
	}
	return v.show(ctx, watch.Remote(address), watch.SharedInterval, history.DefaultWindow)
}

func (v *viewer) showEngines(ctx context.Context, simulated app.Simulation) error {
	// A log line would tear the screen, and the view says all that the log would.
	silent := slog.New(slog.DiscardHandler)
	kube.LogTo(silent)
	v.tuneRuntime()
	options := app.Options{Inputs: v.inputs, Simulated: simulated, WatchOnly: true, Window: v.window, Logger: silent}
	exporter, err := app.New(options)
	if err == nil && !exporter.HasSources() {
		exporter.Stop()
		options.ConfigFlags.Discover = true
		exporter, err = app.New(options)
	}
	if err != nil {
		return err
	}
	defer exporter.Stop()
	exporter.Start()

	interval := max(min(time.Second, v.window/2), v.window/history.ScrapesPerWindow)
	watcher := exporter.Watcher(interval)
	var discovered sync.Once
	feed := func(ctx context.Context) (live.Report, error) {
		discovered.Do(func() {
			ctx, cancel := context.WithTimeout(ctx, discoveryPatience)
			defer cancel()
			_ = exporter.Targets().AwaitComplete(ctx) // The source's status says that it is late.
		})
		watcher.Refresh(ctx)
		report := watcher.Report()
		if len(report.Targets) == 0 && options.ConfigFlags.Discover && exporter.Config().Docker == nil {
			report.Sources = append(slices.Clip(report.Sources), module.Status{
				Name: "docker", State: module.OK, Summary: "Not asked, since there is no socket at DOCKER_HOST or in its usual place.",
			})
		}
		return report, nil
	}
	return v.show(ctx, feed, interval, exporter.Collector().Timeout()+interval)
}

// show takes how much longer than a window --once may wait for an engine that is slow, or is getting into trouble.
func (v *viewer) show(ctx context.Context, feed watch.Feed, interval, overtime time.Duration) error {
	if !v.once && v.output == "text" && top.IsTerminal(v.Stdout) {
		return top.Run(ctx, v.Stdout, feed, interval)
	}
	report, err := feed.Verdict(ctx, interval, v.window, v.window+overtime)
	if err != nil {
		return err
	}
	if v.output == "json" {
		err = top.WriteJSON(v.Stdout, report)
	} else {
		err = top.WriteText(v.Stdout, report)
	}
	switch {
	case err != nil:
		return err
	case len(report.Targets) == 0:
		return errors.New("there is no engine to watch")
	case report.HasFindings():
		return errAnswerIsNo
	default:
		return nil
	}
}
