package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// explainer is the explain command.
type explainer struct {
	*invocation
	source, against pageSource
	runtime, output string

	config   *config.Config
	mappings *mapping.Set
}

// pageSource is where a page comes from, and the version to take it for.
type pageSource struct{ name, version string }

func (s pageSource) isStandardInput() bool { return s.name == standardInput || s.name == "-" }

// explained is a page's report and its unified metrics.
type explained struct {
	explain.Report
	metrics prometheus.Collector
}

func (in *invocation) explainCommand(parser *kingpin.Application) command {
	e := &explainer{invocation: in}
	clause := parser.Command("explain", "Show the rule behind each unified family of a page, and why the others are missing.")
	clause.Arg("SOURCE", "A saved page, - for standard input, a URL, or the name of a target in --config.file.").Required().StringVar(&e.source.name)
	clause.Flag("runtime", "The runtime, instead of detecting it.").PlaceHolder("NAME").StringVar(&e.runtime)
	clause.Flag("runtime-version", "The version of SOURCE. A URL's is otherwise probed.").PlaceHolder("VERSION").StringVar(&e.source.version)
	clause.Flag("against", "Show what is lost, gained or changed from this page to SOURCE, and exit 1 if a unified family is lost.").
		PlaceHolder("SOURCE").StringVar(&e.against.name)
	clause.Flag("against-version", "The version of the --against page.").PlaceHolder("VERSION").StringVar(&e.against.version)
	clause.Flag("output", "text, json, or metrics for the unified page.").Default("text").EnumVar(&e.output, "text", "json", "metrics")
	return command{clause, e.run, 2}
}

func (e *explainer) run(ctx context.Context) error {
	if e.against.name != "" && e.output == "metrics" {
		return errors.New("--against gives text or json, not metrics")
	}
	if e.against.isStandardInput() && e.source.isStandardInput() {
		return errors.New("only one page can come from standard input")
	}
	if err := e.load(); err != nil {
		return err
	}
	page, err := e.explain(ctx, e.source)
	switch {
	case err != nil:
		return err
	case e.output == "metrics":
		return e.writeMetrics(page.metrics)
	case e.against.name == "":
		return e.write(page.Report)
	}
	earlier, err := e.explain(ctx, e.against)
	if err != nil {
		return err
	}
	if len(earlier.Mapped()) == 0 && !slices.ContainsFunc(earlier.Families, func(f mapping.FamilyExplanation) bool { return f.Absent == mapping.NeedsVersion }) {
		return fmt.Errorf("nothing on the --against page %s is mapped, so nothing could be found lost", earlier.Source)
	}
	comparison := explain.Compare(earlier.Report, page.Report)
	if err := e.write(comparison); err != nil || len(comparison.Unified.Lost) == 0 {
		return err
	}
	return errAnswerIsNo
}

func (e *explainer) load() (err error) {
	if e.config, err = e.loadConfig(); err != nil {
		return err
	}
	layers, err := e.loadLayers()
	if err != nil {
		return err
	}
	if e.mappings, err = layers.combine(); err != nil {
		return err
	}
	return checkRuntime(e.runtime, e.mappings)
}

func (e *explainer) write(result interface{ WriteText(io.Writer) error }) error {
	if e.output == "text" {
		return result.WriteText(e.Stdout)
	}
	encoder := json.NewEncoder(e.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

func (e *explainer) writeMetrics(metrics prometheus.Collector) error {
	families, err := snapshot.Gather(metrics)
	if err != nil {
		return err
	}
	isHealth := func(family *dto.MetricFamily) bool { return strings.HasPrefix(family.GetName(), programName+"_") }
	return exposition.Write(e.Stdout, slices.DeleteFunc(families, isHealth))
}

func (e *explainer) explain(ctx context.Context, source pageSource) (explained, error) {
	if source.isStandardInput() {
		return e.explainSaved("stdin", e.Stdin, source.version)
	}
	file, openErr := os.Open(source.name)
	if openErr == nil {
		defer file.Close()
		return e.explainSaved(source.name, file, source.version)
	}
	configured, err := staticTargets(e.config.Targets, e.mappings)
	if err != nil {
		return explained{}, err
	}
	if i := slices.IndexFunc(configured, func(t collector.Target) bool { return t.Name == source.name }); i >= 0 {
		return e.explainLive(ctx, configured[i], source.version)
	}
	if !strings.Contains(source.name, ":") {
		return explained{}, openErr
	}
	u, err := target.ParseURL(source.name)
	if err != nil {
		return explained{}, err
	}
	return e.explainLive(ctx, collector.Target{Name: target.HostPort(u), URL: u}, source.version)
}

// explainSaved takes the steps of a scrape that follow the fetch.
func (e *explainer) explainSaved(name string, saved io.Reader, version string) (explained, error) {
	limits := e.config.Scrape
	body, err := io.ReadAll(io.LimitReader(saved, int64(limits.MaxBodySize)+1))
	if err != nil {
		return explained{}, err
	}
	if len(body) > int(limits.MaxBodySize) {
		return explained{}, fmt.Errorf("%s is over scrape.max_body_size, which is %d", name, limits.MaxBodySize)
	}
	page, err := exposition.Read(body, nil, limits.MaxSamples)
	if errors.Is(err, exposition.ErrTooManySamples) {
		return explained{}, fmt.Errorf("%s is over scrape.max_samples, which is %d", name, limits.MaxSamples)
	} else if err != nil {
		return explained{}, fmt.Errorf("%s: %w", name, err)
	}
	engine := mapping.Engine{
		Runtime: cmp.Or(e.mappings.Runtime(e.runtime), e.mappings.Detect(page.Shape)), Version: version,
		Labels: exposition.Labels{}.With("model_instance_name", strings.ToValidUTF8(filepath.Base(name), "?")),
	}
	plan := e.mappings.Plan(page.Shape, engine)
	report := explain.Report{Source: name, RuntimeGiven: e.runtime != "", Version: version, Explanation: plan.Explain(page.Values)}
	if engine.Runtime != nil {
		report.Runtime = engine.Runtime.Name
	}
	if version != "" {
		report.VersionSource = "given"
	}
	return explained{report, snapshot.Metrics(plan.Apply(page.Values).Metrics)}, nil
}

func (e *explainer) explainLive(ctx context.Context, t collector.Target, version string) (explained, error) {
	t.Runtime, t.Version, t.Labels = cmp.Or(e.runtime, t.Runtime), cmp.Or(version, t.Version), e.config.Labels.Merge(t.Labels)
	scraper := collector.New(e.mappings, e.config.Scrape, slog.New(slog.DiscardHandler))
	defer scraper.Close()
	scraper.SetTargets([]collector.Target{t})
	scraped, scrapeErr := scraper.Scrape(ctx, t.Name)
	statuses, statusErr := scraper.Status(t.Name)
	if err := cmp.Or(scrapeErr, statusErr, ctx.Err()); err != nil {
		return explained{}, err
	}
	switch status := statuses[0]; status.State {
	case collector.Up:
		return explained{explain.OfTarget(status), scraped}, nil
	case collector.Sleeping:
		return explained{}, fmt.Errorf("%s is asleep, and asking for its metrics would wake it", t.Name)
	default:
		return explained{}, fmt.Errorf("%s: %s: %s. %s", t.Name, status.Reason, status.Error, status.Advice)
	}
}
