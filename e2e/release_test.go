//go:build e2e

package e2e

import (
	"debug/macho"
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

// checkDemoRuns runs a binary in an empty folder, where it must report this version.
func checkDemoRuns(t *testing.T, binary, version string) {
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
	if got := string(info[0].Metric["version"]); got != version {
		t.Errorf("the version is %q, want %q", got, version)
	}
}

func TestRelease(t *testing.T) {
	t.Parallel()
	clone, dist := taggedClone(t, "v0.98.7"), filepath.Join(t.TempDir(), "dist")
	version := "0.98.7-SNAPSHOT-" + runIn(t, clone, "git", "rev-parse", "--short", "HEAD")
	runIn(t, clone, "nice", "goreleaser", "release", "--snapshot", "--clean", "--timeout=1h")
	testbed.Must(t, os.Rename(filepath.Join(clone, "dist"), dist))
	testbed.Must(t, os.RemoveAll(clone))
	runIn(t, dist, "sha256sum", "--check", "sha256sums.txt")

	// unpack returns the path of an archive's binary.
	unpack := func(t *testing.T, platform string) string {
		t.Helper()
		dir, folder := t.TempDir(), "inference_exporter_"+version+"_"+platform
		runIn(t, dir, "tar", "--strip-components=1", "-xzf", filepath.Join(dist, folder+".tar.gz"))
		runIn(t, dir, "ls", "mixin/generated/dashboards/inference-fleet.json", "deploy/systemd/inference_exporter.service", "docs/deployment.md")
		runIn(t, dir, "helm", "lint", "--strict", chart)
		return filepath.Join(dir, "inference_exporter")
	}
	t.Run("Linux archives", func(t *testing.T) {
		for arch, processor := range map[string]string{"amd64": "X86_64", "arm64": "AARCH64"} {
			binary := unpack(t, "linux_"+arch)
			if got := checkStaticBinary(t, binary); got != processor {
				t.Errorf("the %s archive holds a binary for %s", arch, got)
			}
			if arch == runtime.GOARCH {
				checkDemoRuns(t, binary, version)
			}
		}
	})
	t.Run("macOS archives", func(t *testing.T) {
		for arch, processor := range map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64} {
			binary, err := macho.Open(unpack(t, "darwin_"+arch))
			testbed.Must(t, err)
			if binary.Cpu != processor {
				t.Errorf("the %s archive holds a binary for %s", arch, binary.Cpu)
			}
			binary.Close()
		}
	})

	find := func(t *testing.T, pattern string) string {
		t.Helper()
		found, err := filepath.Glob(filepath.Join(dist, pattern))
		if err != nil || len(found) != 1 {
			t.Fatalf("want one %s, got %v, %v", pattern, found, err)
		}
		return found[0]
	}
	t.Run("deb", func(t *testing.T) { checkDeb(t, find(t, "*_"+runtime.GOARCH+".deb"), version) })
	t.Run("rpm", func(t *testing.T) {
		root := t.TempDir()
		// rpm would run the scripts in the folder, which has no shell.
		rpm := find(t, "*."+runIn(t, root, "uname", "-m")+".rpm")
		runIn(t, root, "rpm", "--root", root, "--install", "--noscripts", "--nodeps", rpm)
		checkInstalled(t, root, version)
		const fileFlags = "[%{FILENAMES} %{FILEFLAGS:fflags}\n]" // cn is a config file that an upgrade keeps.
		testbed.Contains(t, runIn(t, root, "rpm", "--root", root, "--query", "--scripts", "--queryformat", fileFlags, "inference-exporter"),
			"/etc/inference_exporter/config.yml cn", "try-restart", "disable --now")
	})
}

// checkDeb installs, upgrades and removes a package in a folder, with a systemctl that only records its calls.
func checkDeb(t *testing.T, deb, version string) {
	root, bin := t.TempDir(), t.TempDir()
	calls := filepath.Join(bin, "calls")
	testbed.Must(t, os.Chmod(testbed.WriteFile(t, bin, "systemctl", "#!/bin/sh\necho \"$*\" >>"+calls+"\n"), 0o755))
	testbed.WriteFile(t, root, "var/lib/dpkg/status", "")
	dpkg := func(wantCalls string, args ...string) {
		t.Helper()
		testbed.WriteFile(t, bin, "calls", "")
		runIn(t, root, "env", append([]string{"PATH=" + bin + ":" + os.Getenv("PATH"),
			"dpkg", "--root", root, "--log", filepath.Join(bin, "log"), "--force-script-chrootless"}, args...)...)
		if got := testbed.ReadFile(t, calls); got != wantCalls {
			t.Errorf("dpkg %s called systemctl with %q, want %q", args[0], got, wantCalls)
		}
	}

	const restartIfRunning = "daemon-reload\ntry-restart inference_exporter.service\n"
	dpkg(restartIfRunning, "--install", deb)
	checkInstalled(t, root, version)
	edited := testbed.WriteFile(t, root, "etc/inference_exporter/config.yml", "# edited\n")
	dpkg(restartIfRunning, "--install", deb)
	dpkg("disable --now inference_exporter.service\n", "--remove", "inference-exporter")
	if got := testbed.ReadFile(t, edited); got != "# edited\n" {
		t.Errorf("the user's config was replaced by %q", got)
	}
}

// checkInstalled has systemd find a package's binary from its unit, and runs that binary.
func checkInstalled(t *testing.T, root, version string) {
	t.Helper()
	binary := filepath.Join(root, "usr/bin/inference_exporter")
	runIn(t, root, binary, "--config.check", "--config.file", "etc/inference_exporter/config.yml")
	checkDemoRuns(t, binary, version)
	// What the unit expects of the system.
	runIn(t, root, "install", "-D", "/bin/true", "bin/kill")
	testbed.WriteFile(t, root, "etc/systemd/system/sysinit.target", "[Unit]\n")
	runIn(t, root, "systemd-analyze", "verify", "--root", root, "inference_exporter.service")
}

func TestReleaseGoInstall(t *testing.T) {
	t.Parallel()
	clone, bin := taggedClone(t, "v0.98.7"), t.TempDir()
	runIn(t, clone, "env", "GOBIN="+bin, "go", "install", "-buildvcs=auto", ".") // Go's default, which GOFLAGS may have turned off.
	revision := runIn(t, clone, "git", "rev-parse", "HEAD")

	testbed.Must(t, os.RemoveAll(clone))
	binary := filepath.Join(bin, "inference_exporter")
	checkDemoRuns(t, binary, "0.98.7")
	testbed.Contains(t, runIn(t, bin, binary, "--version"), "version 0.98.7 ", "revision: "+revision+")")
}
