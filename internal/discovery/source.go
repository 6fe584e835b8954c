// Package discovery runs the sources of targets, and merges what they find into the one list that is scraped.
//
// To add a source, write a package below this one whose New fills in a Source, and give it a row in the app's table of sections.
// The refresh loop, the status, the logging, the metrics and the merging then follow.
package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/maruel/natural"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// maxNotes keeps the status page and the log readable under a selector that is far too wide.
const maxNotes = 100

// longestRefresh is when a refresh counts as stuck. Requests have shorter timeouts, but a read of a file cannot have one.
const longestRefresh = time.Minute

// Env is what a source is given.
type Env struct {
	Targets *Set
	// Mappings returns those in force, during a refresh. Every source is refreshed when they change.
	Mappings func() *mapping.Set
	// Now is the clock by which an engine has ended long ago, or has been loading for long.
	Now    func() time.Time
	Logger *slog.Logger
}

// Source is one way to find targets.
type Source struct {
	// Name is the value of the discovery label.
	Name string
	// ModuleName is the name on the status page, if that is not Name.
	ModuleName string
	module.Schedule
	// Refresh returns all that the source knows now. With a nil Result the last one stays.
	// A source that could be read only in part returns both a Result and an error.
	Refresh func(context.Context) (*Result, error)
	// Close, if set, drops idle connections.
	Close      func()
	Routes     []module.Route
	Collectors []prometheus.Collector

	// ReadsOnlyFiles lets --config.check refresh the source.
	ReadsOnlyFiles bool
	// NeverStale is for a source that is told of each change, and so has no age or failures to show.
	NeverStale bool
	// GuessesRuntimes says that a runtime which no mapping has is nobody's mistake.
	GuessesRuntimes bool
	// FindsLocals is for a source whose results have Local in place of Targets.
	FindsLocals bool
}

// Result is what a source knows. Nothing changes it or its slices once it is returned.
type Result struct {
	// Targets are in order of precedence: of two with one endpoint, the first is scraped.
	Targets []collector.Target
	// Local are engines that nobody named, in order of precedence.
	Local []Local
	// Excluded has, by a container's id, the reason why no Local in it is to be a target.
	Excluded map[string]string
	// Covered are the ids of containers whose engines this source reports, so that a later one need not warn of them.
	Covered []string
	// Holders hold GPUs and are not scraped. They need only Name, Labels and GPUs, and any Container.
	Holders []Local
	// Ineligible was seen and is not meant to be scraped, such as a pod that does not run.
	Ineligible []module.Note
	// Loading are engines that have started, and will be targets once they listen. They are ineligible until then.
	Loading []module.Note
	// Invalid would be scraped but for a mistake, or something else that can be mended. Each raises a warning, and is logged once.
	Invalid []module.Note
	// Warnings are mistakes that cost no target. Each is logged once.
	Warnings []module.Note
	// Summary is a short sentence for the status page.
	Summary string
	// Partial says that some of the source has never answered, so targets may be missing.
	Partial bool
	// AsOf is when all the targets were last known to be right. If it is zero, that is now, unless the refresh failed or is Partial.
	AsOf time.Time
}

// found returns the Targets, and those of the Locals that can be asked.
func (r Result) found() []collector.Target {
	targets := slices.Clip(r.Targets)
	for _, engine := range r.Local {
		if engine.URL != nil {
			targets = append(targets, engine.Target)
		}
	}
	return targets
}

// Permanent marks an error that lasts until someone mends it, such as refused credentials.
// It counts as a source's first answer, since waiting would bring no targets.
func Permanent(err error) error { return permanentError{err} }

type permanentError struct{ error }

func (p permanentError) Unwrap() error { return p.error }

// Module runs a Source.
type Module struct {
	*module.Loop
	source Source
	env    Env
	latest atomic.Pointer[Result]
	// logged are the mistakes of the last refresh.
	logged map[module.Note]bool
}

// NewModule starts nothing.
func NewModule(source Source, env Env) *Module {
	m := &Module{source: source, env: env}
	m.Loop = module.NewLoop(module.Task{
		Name:      cmp.Or(source.ModuleName, source.Name),
		Schedule:  source.Schedule,
		Refresh:   m.refresh,
		Overdue:   longestRefresh,
		Fallback:  "the last known targets stay in use",
		OnFailure: func(err error) { env.Targets.recordFailure(source.Name, err) },
		Close:     source.Close,
	}, env.Logger)
	return m
}

// Routes implements module.Module.
func (m *Module) Routes() []module.Route { return m.source.Routes }

// Collectors implements module.Module.
func (m *Module) Collectors() []prometheus.Collector { return m.source.Collectors }

func (m *Module) refresh(ctx context.Context) error {
	found, err := m.source.Refresh(ctx)
	if found == nil || ctx.Err() != nil {
		return err
	}
	result := *found
	result.Warnings = slices.Concat(result.Warnings, m.unknownRuntimes(result.found()))
	if result.AsOf.IsZero() && err == nil && !result.Partial {
		result.AsOf = time.Now()
	}
	m.env.Targets.update(m.source.Name, result)
	m.logChanges(m.latest.Swap(&result), result)
	return err
}

func (m *Module) unknownRuntimes(targets []collector.Target) []module.Note {
	if m.source.GuessesRuntimes {
		return nil
	}
	var notes []module.Note
	mappings := m.env.Mappings()
	for _, t := range targets {
		if t.Runtime != "" && mappings.Runtime(t.Runtime) == nil {
			reason := fmt.Sprintf("unknown runtime %.64q, so it is detected instead; the status page lists the runtimes", t.Runtime)
			notes = append(notes, module.Note{Name: t.Name, Reason: reason})
		}
	}
	return notes
}

func (m *Module) logChanges(before *Result, now Result) {
	invalid := slices.Concat(now.Invalid, m.env.Targets.unwatched(m.source.Name))
	if before == nil || len(before.found()) != len(now.found()) {
		m.Logger().Info("Found targets", "targets", len(now.found()), "skipped", len(now.Loading)+len(now.Ineligible)+len(invalid))
	}
	current := map[module.Note]bool{}
	for _, note := range firstNotes(invalid) {
		current[note] = true
		if !m.logged[note] {
			m.Logger().Warn("Target cannot be scraped", "name", note.Name, "reason", note.Reason)
		}
	}
	for _, note := range firstNotes(now.Warnings) {
		current[note] = true
		if !m.logged[note] {
			m.Logger().Warn("Discovery works around a problem", "name", note.Name, "reason", note.Reason)
		}
	}
	m.logged = current
}

// Status implements module.Module.
func (m *Module) Status() module.Status {
	result := m.latest.Load()
	if result == nil {
		result = &Result{Summary: "It has not answered yet.", Partial: true}
	}
	status := m.StatusWith(result.Summary)
	status.Discovery = m.source.Name
	if status.State == module.OK && result.Partial {
		status.State = module.Waiting
	}
	invalid := slices.Concat(result.Invalid, m.env.Targets.unwatched(m.source.Name))
	status.Skipped = firstNotes(invalid, result.Loading, slices.Concat(result.Ineligible, m.env.Targets.leftOut(m.source.Name)))
	status.Invalid, status.Warnings, status.Loading = len(invalid), firstNotes(result.Warnings), result.Loading[:min(len(result.Loading), maxNotes)]
	return status
}

// Check reads a source that has only files to read. It logs the warnings, and returns an error if a file is broken.
func (m *Module) Check(ctx context.Context) error {
	if !m.source.ReadsOnlyFiles {
		return nil
	}
	err := m.refresh(ctx)
	if _, waiting := errors.AsType[module.WaitingError](err); err == nil || waiting {
		return nil
	}
	return fmt.Errorf("%s: %w", m.Name(), err)
}

// firstNotes returns at most maxNotes, list after list and each in order of name, and one that counts the rest.
func firstNotes(lists ...[]module.Note) []module.Note {
	byName := func(a, b module.Note) int { return natural.Compare(a.Name, b.Name) }
	var sorted []module.Note
	for _, notes := range lists {
		sorted = append(sorted, slices.SortedStableFunc(slices.Values(notes), byName)...)
	}
	if more := len(sorted) - maxNotes; more > 0 {
		rest := module.Note{Name: fmt.Sprintf("%d more", more), Reason: fmt.Sprintf("only the first %d are listed", maxNotes)}
		return append(sorted[:maxNotes], rest)
	}
	return sorted
}
