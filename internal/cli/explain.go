package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// explainer is the explain command.
type explainer struct {
	*invocation
	source, against pageSource
	runtime, output string

	app.Files
}

// pageSource is where a page comes from, and the version to take it for.
type pageSource struct{ name, version, versionFlag string }

func (s pageSource) isStandardInput() bool { return s.name == standardInput || s.name == "-" }

// explained is a page's report and its unified metrics.
type explained struct {
	explain.Report
	samples []sample.Sample
}

func (in *invocation) explainCommand(parser *kingpin.Application) command {
	e := &explainer{invocation: in, source: pageSource{versionFlag: "--runtime-version"}, against: pageSource{versionFlag: "--against-version"}}
	clause := parser.Command("explain", "Show which rule maps each unified family from a metrics page, and why the other families are missing.")
	clause.Arg("SOURCE", "A saved page, - for standard input, a URL, or the name of a target in --config.file.").Required().StringVar(&e.source.name)
	clause.Flag("runtime", "Use this runtime instead of detecting it.").PlaceHolder("NAME").StringVar(&e.runtime)
	clause.Flag("runtime-version", "The engine version of SOURCE. By default, a running engine is asked for it.").PlaceHolder("VERSION").StringVar(&e.source.version)
	clause.Flag("against", "An earlier page to compare SOURCE with. Shows what is lost, gained or changed, and exits with 1 if a unified family is lost.").
		PlaceHolder("SOURCE").StringVar(&e.against.name)
	clause.Flag("against-version", "The engine version of the --against page.").PlaceHolder("VERSION").StringVar(&e.against.version)
	clause.Flag("output", "The format: text, json, or metrics, which prints the unified metrics.").Default("text").EnumVar(&e.output, "text", "json", "metrics")
	return command{clause, e.run, 2}
}

func (e *explainer) run(ctx context.Context) (err error) {
	if e.against.name != "" && e.output == "metrics" {
		return errors.New("--against works with --output text or json, not metrics")
	}
	if e.against.isStandardInput() && e.source.isStandardInput() {
		return errors.New("only one page can come from standard input")
	}
	if e.Files, err = e.inputs.Load(); err != nil {
		return err
	}
	if err := e.CheckRuntime(e.runtime); err != nil {
		return err
	}
	latest, err := e.explain(ctx, e.source)
	switch {
	case err != nil:
		return err
	case e.output == "metrics":
		return output.Group(latest.samples).Write(e.Stdout, output.Text)
	case e.against.name == "":
		return e.write(latest.Report)
	}
	earlier, err := e.explain(ctx, e.against)
	if err != nil {
		return err
	}
	if len(earlier.Mapped()) == 0 && !slices.ContainsFunc(earlier.Families, func(f mapping.FamilyExplanation) bool { return f.Absent == mapping.NeedsVersion }) {
		return fmt.Errorf("nothing on the --against page %s is mapped, so there is nothing to compare with", earlier.Source)
	}
	if (earlier.GPUSource == "") != (latest.GPUSource == "") {
		return errors.New("only one of the two pages comes from a GPU source, so they cannot be compared")
	}
	comparison := explain.Compare(earlier.Report, latest.Report)
	if err := e.write(comparison); err != nil || len(comparison.Unified.Lost) == 0 {
		return err
	}
	return errAnswerIsNo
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

func (e *explainer) explain(ctx context.Context, source pageSource) (explained, error) {
	result, err := e.explainAny(ctx, source)
	result.HowToGiveVersion = "with " + source.versionFlag
	return result, err
}

func (e *explainer) explainAny(ctx context.Context, source pageSource) (explained, error) {
	if source.isStandardInput() {
		return e.explainSaved("stdin", e.Stdin, source.version)
	}
	file, openErr := os.Open(source.name)
	if openErr == nil {
		defer file.Close()
		return e.explainSaved(source.name, file, source.version)
	}
	configured, err := e.StaticTargets()
	if err != nil {
		return explained{}, err
	}
	if i := slices.IndexFunc(configured, func(t collector.Target) bool { return t.Name == source.name }); i >= 0 {
		return e.explainLive(ctx, configured[i], source.version)
	}
	if !strings.Contains(source.name, ":") {
		return explained{}, openErr
	}
	u, err := targeturl.ParseEngine(source.name)
	if err != nil {
		return explained{}, err
	}
	return e.explainLive(ctx, collector.Target{Name: targeturl.HostPort(u), URL: u}, source.version)
}

// explainSaved takes the steps of a scrape that follow the fetch.
func (e *explainer) explainSaved(name string, file io.Reader, version string) (explained, error) {
	limits := e.Config.Scrape
	body, err := io.ReadAll(io.LimitReader(file, int64(limits.MaxBodySize)+1))
	if err != nil {
		return explained{}, err
	}
	if len(body) > int(limits.MaxBodySize) {
		return explained{}, fmt.Errorf("%s is over scrape.max_body_size, which is %d", name, limits.MaxBodySize)
	}
	saved, err := page.Read(body, nil, limits.MaxSamples)
	if err != nil {
		if table, tableErr := e.Mappings.SMI().ReadTables(nil, body); tableErr == nil {
			saved, err = table, nil
		}
	}
	if errors.Is(err, page.ErrTooManySamples) {
		return explained{}, fmt.Errorf("%s is over scrape.max_samples, which is %d", name, limits.MaxSamples)
	} else if err != nil {
		return explained{}, fmt.Errorf("%s: %w", name, err)
	}
	mapped := e.Mappings.Map(mapping.Input{Page: saved, Engine: mapping.Engine{
		Runtime: e.Mappings.Runtime(e.runtime), Version: version, Objectives: e.Config.Objectives,
		Labels: page.Labels{}.With(naming.InstanceLabel, strings.ToValidUTF8(filepath.Base(name), "?")),
	}}, nil)
	if err := mapped.Err(); err != nil {
		return explained{}, fmt.Errorf("%s: %w", name, err)
	}
	if mapped.Runtime == nil {
		if gpus, found := e.explainGPUs(name, saved); found {
			return gpus, nil
		}
	}
	report := explain.Report{Source: name, RuntimeGiven: e.runtime != "", Version: version}
	report.Explanation = mapped.Explain(capacity.OfPage(mapped).Families()...)
	if mapped.Runtime != nil {
		report.Runtime = mapped.Runtime.Name
	}
	if version != "" {
		report.VersionSource = "given"
	}
	return explained{report, mapped.Samples}, nil
}

func (e *explainer) explainLive(ctx context.Context, t collector.Target, version string) (explained, error) {
	t.Runtime, t.Version, t.Labels = cmp.Or(e.runtime, t.Runtime), cmp.Or(version, t.Version), e.Config.Labels.Merge(t.Labels)
	scraper := collector.New(e.Mappings, e.Config.Scrape, nil)
	defer scraper.Close()
	scraper.Configure(collector.Settings{Mappings: e.Mappings, Limits: e.Config.Scrape, Objectives: e.Config.Objectives})
	scraper.SetTargets([]collector.Target{t})
	scraped, err := scraper.Scrape(ctx, t.Name)
	if err != nil {
		return explained{}, err
	}
	if ctx.Err() != nil {
		return explained{}, ctx.Err()
	}
	status := scraped.Targets()[0]
	if pages := scraped.Pages(); status.Runtime == "" && len(pages) > 0 {
		if gpus, found := e.explainGPUs(t.Name, pages[0].Page); found {
			return gpus, nil
		}
	}
	report := explain.OfTarget(status)
	switch {
	case status.State == collector.Down:
		return explained{}, fmt.Errorf("%s: %s: %s. %s", status.URL, status.Reason, status.Error, status.Advice)
	case status.ModelParameter != "":
		return explained{}, fmt.Errorf("%s is a router, which has no metrics of its own. Add /metrics?%s=NAME to its URL", status.URL, status.ModelParameter)
	case status.State == collector.Sleeping && len(report.EngineFamilies) == 0:
		return explained{}, fmt.Errorf("%s is asleep, and asking for its metrics would wake it", status.URL)
	default:
		return explained{report, status.Samples()}, nil
	}
}

// explainGPUs reports false for a page that is no GPU source's.
func (e *explainer) explainGPUs(name string, read page.Page) (explained, bool) {
	mapped := e.Mappings.MapGPUs(mapping.GPUInput{Page: read, Prices: e.GPUOptions().Prices}, nil)
	if mapped.Runtime == nil {
		return explained{}, false
	}
	report := explain.Report{Source: name, GPUSource: mapped.Runtime.Name, Explanation: mapped.Explain()}
	if err := mapped.GPUError(); err != nil {
		report.Notes = append([]string{"None of this would be served, because " + err.Error() + "."}, report.Notes...)
		return explained{Report: report}, true
	}
	return explained{report, mapped.Samples}, true
}
