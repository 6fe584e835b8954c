package filesd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// noticed is long enough for any change to be used.
const noticed = pollInterval + settleTime

func start(t *testing.T, pattern string) (*discovery.Module, *discoverytest.Recorder) {
	recorder := discoverytest.NewRecorder(t)
	source, err := New(&config.FileSD{Files: []string{pattern}}, recorder.Env)
	testbed.Must(t, err)
	recorder.Start(t, source)
	return source, recorder
}

func TestFilesComeChangeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "made-later")
		source, recorder := start(t, dir+"/*")
		if status := source.Status(); status.State != module.Waiting || len(status.Warnings) != 1 {
			t.Errorf("with no files: %+v", status)
		}
		path := testbed.WriteFile(t, dir, "a.yml", "- targets: [a:1]")
		testbed.WriteFile(t, dir, "b.json", `[{"targets": ["b:1"], "labels": {"__metric_path__": "/x"}}]`)
		testbed.WriteFile(t, dir, ".a.yml.swp", "- targets: [hidden:1]")
		discoverytest.Pass(noticed)
		recorder.Want(t, "a:1", "b:1")
		if status := source.Status(); status.State != module.OK || !strings.Contains(fmt.Sprint(status.Warnings), "__metric_path__") {
			t.Errorf("with a misspelt label: %+v", status)
		}

		testbed.WriteFile(t, dir, "a.yml", "- targets: [a:2]")
		discoverytest.Pass(noticed)
		recorder.Want(t, "a:2", "b:1")
		testbed.Must(t, os.Remove(path))
		discoverytest.Pass(noticed)
		recorder.Want(t, "b:1")

		before := recorder.Publications()
		discoverytest.Pass(time.Minute)
		if more, age := recorder.Publications()-before, recorder.Metric(t, "age_seconds"); more != 0 || age > 1 {
			t.Errorf("a quiet minute gave %d lists and an age of %v", more, age)
		}
	})
}

func TestABrokenFileKeepsItsTargetsAndIsReported(t *testing.T) {
	for name, broken := range map[string]string{
		"empty":          "",
		"cut off":        `[{"targets": ["a:`,
		"a misspelt key": `[{"target": ["a:1"]}]`,
		"too large":      strings.Repeat(" ", 5<<20),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				testbed.WriteFile(t, dir, "a.json", `[{"targets": ["a:1"]}]`)
				source, recorder := start(t, dir+"/*.json")
				testbed.WriteFile(t, dir, "a.json", broken)
				testbed.WriteFile(t, dir, "b.json", `[{"targets": ["b:1"]}]`)
				discoverytest.Pass(5 * time.Second)
				recorder.Want(t, "a:1", "b:1")
				if status := source.Status(); status.State != module.Failing || !strings.Contains(status.Error, "a.json") {
					t.Errorf("status: %+v", status)
				}
				if age, failures := recorder.Metric(t, "age_seconds"), recorder.Metric(t, "failures_total"); age != 5 || failures == 0 {
					t.Errorf("age %v, failures %v", age, failures)
				}
				if lines := strings.Count(recorder.Log.String(), "level=WARN"); lines != 1 {
					t.Errorf("%d warnings:\n%s", lines, &recorder.Log)
				}

				testbed.WriteFile(t, dir, "a.json", "[]")
				discoverytest.Pass(noticed)
				recorder.Want(t, "b:1")
				if status, age := source.Status(), recorder.Metric(t, "age_seconds"); status.State != module.OK || age > 1 {
					t.Errorf("once mended: age %v, %+v", age, status)
				}
			})
		})
	}
}

func TestAPollInTheMiddleOfAWriteChangesNothing(t *testing.T) {
	const whole = "- targets:\n  - a:8000\n  - b:8000\n"
	for name, interrupt := range map[string]func(path string) error{
		"truncated":        func(path string) error { return os.Truncate(path, 0) },
		"valid but halved": func(path string) error { return os.Truncate(path, int64(strings.Index(whole, "00"))) },
		"moved aside":      os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				path := testbed.WriteFile(t, dir, "a.yml", whole)
				_, recorder := start(t, path)
				testbed.Must(t, interrupt(path))
				discoverytest.Pass(pollInterval + settleTime/2)
				testbed.WriteFile(t, dir, "a.yml", whole)
				for range 30 {
					recorder.Want(t, "a:8000", "b:8000")
					discoverytest.Pass(settleTime / 2)
				}
				if failures := recorder.Metric(t, "failures_total"); failures != 0 {
					t.Errorf("%v failures", failures)
				}
			})
		})
	}
}

func TestADirectoryThatCannotBeReadKeepsItsTargets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "targets")
		testbed.WriteFile(t, dir, "a.yml", "- targets: [a:1]")
		source, recorder := start(t, dir+"/*.yml")
		testbed.Must(t, os.RemoveAll(dir))
		testbed.Must(t, os.Symlink(dir, dir)) // Unlike a file mode, a loop stops root too.
		discoverytest.Pass(noticed)
		recorder.Want(t, "a:1")
		if status := source.Status(); status.State != module.Failing {
			t.Errorf("status: %+v", status)
		}
	})
}

func TestADirectoryInPlaceOfAPatternIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, _ := start(t, t.TempDir()+"/")
		if status := source.Status(); !strings.Contains(status.Error, "targets/*.json") {
			t.Errorf("status: %+v", status)
		}
	})
}
