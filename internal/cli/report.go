package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"syscall"

	"github.com/alecthomas/kingpin/v2"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/bugreport"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
)

// reporter is the report command.
type reporter struct {
	*invocation
	name, exporter string
}

func (in *invocation) reportCommand(parser *kingpin.Application) command {
	r := &reporter{invocation: in}
	clause := parser.Command("report", "Print one engine's facts and recent history as Markdown, to attach to a bug report. "+
		"If no targets are given, the report comes from the exporter on this host. If no exporter runs here, --discover is implied.")
	clause.Arg("NAME", "The target, as top and the status page name it.").Required().StringVar(&r.name)
	clause.Flag("exporter", "Get the report from this running exporter, which has the last hour of history.").PlaceHolder("URL").StringVar(&r.exporter)
	return command{clause, r.run, 2}
}

func (r *reporter) run(ctx context.Context) error {
	text, err := r.report(ctx)
	if err == nil {
		_, err = io.WriteString(r.Stdout, text)
	}
	return err
}

func (r *reporter) report(ctx context.Context) (string, error) {
	if r.exporter != "" {
		address, err := r.otherExporter(r.exporter)
		if err != nil {
			return "", err
		}
		return watch.RemoteText(ctx, address, bugreport.Route, r.name)
	}
	if !r.namesTargets() {
		text, err := watch.RemoteText(ctx, r.localExporter(), bugreport.Route, r.name)
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return text, err
		}
	}
	fmt.Fprintln(r.Stderr, "Watching the engine for a few seconds. For the last hour of history, name a running exporter with --exporter.")
	own, err := r.watchEngines(app.Simulation{}, history.DefaultWindow)
	if err != nil {
		return "", err
	}
	defer own.Stop()
	view, err := watch.Feed(own.feed).Verdict(ctx, own.interval, history.DefaultWindow, history.DefaultWindow+own.overtime())
	if err != nil {
		return "", err
	}
	return bugreport.Of(r.name, own.Collector(), view)
}

// localExporter is where one that was started with the same flags listens.
func (r *reporter) localExporter() *url.URL {
	address := (*r.web.Toolkit.WebListenAddresses)[0]
	if host, port, err := net.SplitHostPort(address); err == nil && host == "" {
		address = net.JoinHostPort("localhost", port)
	}
	return &url.URL{Scheme: r.scheme(), Host: address}
}
