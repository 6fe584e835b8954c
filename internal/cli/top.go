package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
	"github.com/inference-exporter/inference_exporter/internal/top"
)

const shortestWindow, longestWindow = time.Second, 10 * time.Minute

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
	clause.Flag("once", "Watch for one --window, print the result and exit. Exits with 0 if nothing is wrong, 1 on any finding, and 2 on an error.").BoolVar(&v.once)
	clause.Flag("window", "How far back rates and findings look.").Default(history.DefaultWindow.String()).DurationVar(&v.window)
	clause.Flag("output", "The format: text or json. With json, --once is implied.").Default("text").EnumVar(&v.output, "text", "json")
	clause.Flag("exporter", "Show this running exporter's view, instead of scraping the engines.").PlaceHolder("URL").StringVar(&v.exporter)
	clause.Flag("demo", "Show simulated engines.").BoolVar(&v.demo)
	clause.Flag("incident", "Show the demo with this incident; demo --help lists them.").PlaceHolder("NAME").EnumVar(&v.incident, incidentNames()...)
	return command{clause, v.run, 2}
}

func (v *viewer) run(ctx context.Context) error {
	v.demo = v.demo || v.incident != ""
	switch {
	case v.window < shortestWindow || v.window > longestWindow:
		return fmt.Errorf("--window must be from %s to %s", figure.Duration(shortestWindow), figure.Duration(longestWindow))
	case v.exporter != "" && v.demo:
		return errors.New("--exporter shows that exporter's own targets, so it cannot be used with --demo")
	case v.exporter != "":
		return v.showExporter(ctx)
	case v.demo:
		return v.withDemo(v.incident, func(simulated app.Simulation, _ string) error { return v.showEngines(ctx, simulated) })
	default:
		return v.showEngines(ctx, app.Simulation{})
	}
}

func (v *viewer) showExporter(ctx context.Context) error {
	address, err := v.otherExporter(v.exporter)
	if err != nil {
		return err
	}
	return v.show(ctx, watch.Remote(address), watch.SharedInterval, history.DefaultWindow)
}

func (v *viewer) showEngines(ctx context.Context, simulated app.Simulation) error {
	own, err := v.watchEngines(simulated, v.window)
	if err != nil {
		return err
	}
	defer own.Stop()
	return v.show(ctx, own.feed, own.interval, own.overtime())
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
