//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// taggedClone holds what is committed, and nothing else of the checkout.
func taggedClone(t *testing.T, tag string) string {
	t.Helper()
	dir := t.TempDir()
	runIn(t, dir, "git", "clone", "--quiet", "--no-tags", "file://"+testbed.Root(), ".")
	runIn(t, dir, "git", "tag", tag)
	return dir
}

// checkDemoRuns runs a binary in an empty folder, and returns the version that it reports.
func checkDemoRuns(t *testing.T, binary string) string {
	t.Helper()
	cmd := exec.Command(binary, "demo")
	cmd.Dir = t.TempDir()
	exporter := testbed.StartExporterCommand(t, cmd)
	var page testbed.Page
	testbed.Eventually(t, time.Minute, func() error {
		if page = exporter.Scrape(t); page.Select("gpustack:generation_tokens_total").Sum() == 0 {
			return errors.New("the demo has generated no tokens")
		}
		return nil
	})
	exporter.Get(t, "/")
	info := page.Select("inference_exporter_build_info")
	testbed.Must(t, info.Is(1))
	return string(info[0].Metric["version"])
}

func TestReleaseArchives(t *testing.T) {
	clone, unpacked := taggedClone(t, "v0.98.7"), t.TempDir()
	version := "0.98.7-SNAPSHOT-" + runIn(t, clone, "git", "rev-parse", "--short", "HEAD")
	runIn(t, clone, "goreleaser", "release", "--snapshot", "--clean", "--timeout=1h")
	dist := filepath.Join(clone, "dist")
	runIn(t, dist, "sha256sum", "--check", "sha256sums.txt")

	folder := func(arch string) string { return "inference_exporter_" + version + "_linux_" + arch }
	for arch, processor := range map[string]string{"amd64": "X86_64", "arm64": "AARCH64"} {
		runIn(t, unpacked, "tar", "-xzf", filepath.Join(dist, folder(arch)+".tar.gz"))
		if got := checkStaticBinary(t, filepath.Join(unpacked, folder(arch), "inference_exporter")); got != processor {
			t.Errorf("the %s archive holds a binary for %s", arch, got)
		}
		runIn(t, filepath.Join(unpacked, folder(arch)), "ls", "mixin/generated/dashboards/inference-fleet.json", "deploy/systemd/inference_exporter.service", "docs/deployment.md")
	}

	testbed.Must(t, os.RemoveAll(clone))
	if got := checkDemoRuns(t, filepath.Join(unpacked, folder(runtime.GOARCH), "inference_exporter")); got != version {
		t.Errorf("the version is %q, want %q", got, version)
	}
}

func TestReleaseGoInstall(t *testing.T) {
	clone, bin := taggedClone(t, "v0.98.7"), t.TempDir()
	t.Setenv("GOBIN", bin)
	runIn(t, clone, "go", "install", "-buildvcs=auto", ".") // Go's default, which GOFLAGS may have turned off.

	testbed.Must(t, os.RemoveAll(clone))
	if got := checkDemoRuns(t, filepath.Join(bin, "inference_exporter")); got != "0.98.7" {
		t.Errorf("the version is %q, want the tag's", got)
	}
}
