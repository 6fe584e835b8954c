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
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

const (
	pollInterval = time.Second
	// settleTime is how long a file must stay the same before a change is used. Half a YAML file is often valid YAML.
	settleTime = 250 * time.Millisecond
)

type source struct {
	settings *config.FileSD
	// files is nil before the first refresh.
	files map[string]*file
	// found is the files' contents put together.
	found discovery.Result
}

type file struct {
	fingerprint fingerprint
	// err is why the file is broken. lastGood then stays as it was.
	err      error
	lastGood contents
}

// fingerprint differs between two readings of a file if anything changed. It is zero for a file that does not exist.
type fingerprint struct {
	digest    [sha256.Size]byte
	readError string
}

// New returns the module that follows the files.
func New(settings *config.FileSD, env discovery.Env) (*discovery.Module, error) {
	s := &source{settings: settings}
	return discovery.NewModule(discovery.Source{
		Name:           "file",
		ModuleName:     "file_sd",
		Schedule:       module.Schedule{Interval: pollInterval},
		Refresh:        s.refresh,
		ReadsOnlyFiles: true,
	}, env), nil
}

func (s *source) refresh(ctx context.Context) (*discovery.Result, error) {
	paths, unmatched := s.paths()
	changes := s.changesAmong(paths)
	if s.files == nil {
		s.files = map[string]*file{} // At the start there are no targets to protect by waiting.
	} else if len(changes) > 0 && !backoff.Sleep(ctx, settleTime) {
		return nil, ctx.Err()
	}
	settled := true
	for path, seen := range changes {
		if content, now := read(path); now == seen {
			s.accept(path, content, now)
		} else {
			settled = false
		}
	}
	if len(changes) > 0 {
		s.combine()
	}
	err := s.brokenFiles()
	if err == nil && settled {
		s.found.AsOf = time.Now()
	}

	result := s.found
	result.Partial = !settled
	result.Warnings = slices.Concat(unmatched, result.Warnings)
	result.Summary = fmt.Sprintf("Files: %d. Targets: %d.", len(s.files), len(result.Targets))
	if len(s.files) == 0 {
		err = module.WaitingError{For: "a file that matches"}
	}
	return &result, err
}

// paths has the known files too, because a directory that cannot be read matches nothing.
func (s *source) paths() (paths []string, unmatched []module.Note) {
	paths = slices.Collect(maps.Keys(s.files))
	for _, pattern := range s.settings.Files {
		matches := match(pattern)
		if len(matches) == 0 {
			unmatched = append(unmatched, module.Note{Name: pattern, Reason: "no file matches this pattern yet; a file that appears later will be read"})
		}
		paths = append(paths, matches...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), unmatched
}

// changesAmong returns the fingerprint of each file that is new, changed or gone.
func (s *source) changesAmong(paths []string) map[string]fingerprint {
	changes := map[string]fingerprint{}
	for _, path := range paths {
		var before fingerprint
		if f := s.files[path]; f != nil {
			before = f.fingerprint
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

func read(path string) ([]byte, fingerprint) {
	var content []byte
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() { // Opening a named pipe would block.
		err = fmt.Errorf("%s is not a regular file; name files, as in targets/*.json", path)
	} else if err == nil {
		content, err = yamlfile.Read(path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fingerprint{}
	case err != nil:
		return nil, fingerprint{readError: err.Error()}
	default:
		return content, fingerprint{digest: sha256.Sum256(content)}
	}
}

func (s *source) accept(path string, content []byte, now fingerprint) {
	if now == (fingerprint{}) {
		delete(s.files, path)
		return
	}
	if s.files[path] == nil {
		s.files[path] = &file{}
	}
	f := s.files[path]
	f.fingerprint = now
	if now.readError != "" {
		f.err = errors.New(now.readError)
		return
	}
	parsed, err := parse(path, content)
	f.err = err
	if err == nil {
		f.lastGood = parsed
	}
}

func (s *source) combine() {
	s.found = discovery.Result{AsOf: s.found.AsOf}
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		parsed := s.files[path].lastGood
		for _, t := range parsed.targets {
			t.HTTPClient = s.settings.EngineHTTPClient
			s.found.Targets = append(s.found.Targets, t)
		}
		s.found.Invalid = append(s.found.Invalid, parsed.invalid...)
		s.found.Warnings = append(s.found.Warnings, parsed.warnings...)
	}
}

func (s *source) brokenFiles() error {
	var problems []string
	for _, f := range s.files {
		if f.err != nil {
			problems = append(problems, f.err.Error())
		}
	}
	if len(problems) == 0 {
		return nil
	}
	slices.Sort(problems)
	return errors.New(strings.Join(problems, ". "))
}
