// Package filesd finds targets in files of Prometheus's file_sd format.
//
// It polls the files' contents. Unlike inotify, that sees a ConfigMap's symlink
// swap, a directory made later, and another host's writes to a network file system.
package filesd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

const (
	pollInterval = time.Second
	// settleTime is how long a change must stand before it is believed. Half a YAML file is often valid YAML.
	settleTime = 250 * time.Millisecond
)

// Source is the module that follows the files.
type Source struct {
	settings config.FileSD
	set      *discovery.Set
	logger   *slog.Logger
	status   atomic.Pointer[module.Status]

	// These belong to Run.
	files     map[string]*file
	unmatched []string
}

// file is the last reading that was believed, and the last one that was good.
type file struct {
	state   state
	problem error
	good    listing
}

// state differs between two readings of a file if anything changed. It is zero for a file that does not exist.
type state struct {
	digest    [sha256.Size]byte
	readError string
}

// New returns the module.
func New(settings config.FileSD, set *discovery.Set, logger *slog.Logger) *Source {
	s := &Source{settings: settings, set: set, logger: logger, files: map[string]*file{}}
	s.status.Store(&module.Status{State: module.Waiting, Summary: "The files have not been read yet."})
	return s
}

// Name implements module.Module.
func (*Source) Name() string { return "file_sd" }

// Collectors implements module.Module.
func (*Source) Collectors() []prometheus.Collector { return nil }

// Routes implements module.Module.
func (*Source) Routes() []module.Route { return nil }

// Status implements module.Module.
func (s *Source) Status() module.Status {
	status := *s.status.Load()
	status.Skipped = s.set.Skipped(discovery.File, status.Skipped)
	return status
}

// Run implements module.Module.
func (s *Source) Run(ctx context.Context) error {
	for first := true; ; first = false {
		changes := s.changes()
		if !first && len(changes) > 0 && !backoff.Sleep(ctx, settleTime) {
			return nil
		}
		settled := true
		for path, seen := range changes {
			if content, now := read(path); now == seen {
				s.believe(path, content, now)
			} else {
				settled = false
			}
		}
		if first || len(changes) > 0 {
			s.set.Replace(discovery.File, s.targets())
		}
		status := s.describe()
		s.status.Store(&status)
		if status.State == module.Failing {
			s.set.Failed(discovery.File)
		} else if settled {
			s.set.Confirm(discovery.File, time.Now())
		}
		if !backoff.Sleep(ctx, pollInterval) {
			return nil
		}
	}
}

// changes returns the state of each file that is new, changed or gone.
func (s *Source) changes() map[string]state {
	// Known files are asked for by name, because a directory that cannot be read matches nothing.
	paths := slices.Collect(maps.Keys(s.files))
	var unmatched []string
	for _, pattern := range s.settings.Files {
		matches := match(pattern)
		paths = append(paths, matches...)
		if len(matches) > 0 {
			continue
		}
		unmatched = append(unmatched, pattern)
		if !slices.Contains(s.unmatched, pattern) {
			s.logger.Warn("No target file matches the pattern; one will be read once it does", "pattern", pattern)
		}
	}
	s.unmatched = unmatched

	changes := map[string]state{}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		var before state
		if f := s.files[path]; f != nil {
			before = f.state
		}
		if _, now := read(path); now != before {
			changes[path] = now
		}
	}
	return changes
}

// match passes over hidden files as a shell does: editors, rsync and the kubelet keep their work in them.
func match(pattern string) []string {
	hidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	matches, _ := filepath.Glob(filepath.Clean(pattern)) // The config has checked the pattern.
	return slices.DeleteFunc(matches, func(path string) bool { return hidden(path) && !hidden(pattern) })
}

func read(path string) ([]byte, state) {
	var content []byte
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() { // Opening a named pipe would block.
		err = fmt.Errorf("%s is not a regular file; name files, as in targets/*.json", path)
	} else if err == nil {
		content, err = yamlfile.Read(path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, state{}
	case err != nil:
		return nil, state{readError: err.Error()}
	default:
		return content, state{digest: sha256.Sum256(content)}
	}
}

func (s *Source) believe(path string, content []byte, now state) {
	if now == (state{}) {
		delete(s.files, path)
		s.logger.Info("Target file is gone, and so are its targets", "file", path)
		return
	}
	if s.files[path] == nil {
		s.files[path] = &file{}
	}
	f := s.files[path]
	f.state = now
	var found listing
	if now.readError != "" {
		f.problem = errors.New(now.readError)
	} else {
		found, f.problem = parse(path, content)
	}
	if f.problem != nil {
		s.logger.Warn("Target file is broken; its last good targets stay until it is mended", "file", path, "err", f.problem)
		return
	}
	f.good = found
	s.logger.Info("Read target file", "file", path, "targets", len(found.targets))
}

func (s *Source) targets() []collector.Target {
	var targets []collector.Target
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		for _, t := range s.files[path].good.targets {
			t.HTTPClient = s.settings.EngineHTTPClient
			targets = append(targets, t)
		}
	}
	return targets
}

func (s *Source) describe() module.Status {
	status := module.Status{State: module.OK}
	for _, pattern := range s.unmatched {
		status.Skipped = append(status.Skipped, module.Skipped{Name: pattern, Reason: "no file matches this pattern"})
	}
	var problems []string
	targets := 0
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[path]
		targets += len(f.good.targets)
		if f.problem != nil {
			problems = append(problems, f.problem.Error())
		}
		for label := range f.good.ignored {
			status.Skipped = append(status.Skipped, module.Skipped{
				Name:   fmt.Sprintf("%s: label %s", path, label),
				Reason: "of the labels that start with __, only __scheme__, __metrics_path__ and __param_* have an effect",
			})
		}
	}
	status.Summary = fmt.Sprintf("Files: %d. Targets: %d.", len(s.files), targets)
	if len(problems) > 0 {
		status.State = module.Failing
		status.Error = strings.Join(problems, ". ") + ". A broken file keeps its last good targets."
	} else if len(s.files) == 0 {
		status.State = module.Waiting
	}
	return status
}
