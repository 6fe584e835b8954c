//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// shipped returns a file of the repository.
func shipped(t *testing.T, path string) string {
	t.Helper()
	return testbed.ReadFile(t, testbed.Root(), path)
}

// decodeAs reads YAML or JSON.
func decodeAs[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	testbed.Must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// runIn runs a program that must succeed, and returns its trimmed standard output.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// threeRunning is the least that passes for a vLLM with three requests running and two waiting.
var threeRunning = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/metrics" {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, `# TYPE vllm:num_requests_running gauge
vllm:num_requests_running{model_name="served"} 3
# TYPE vllm:num_requests_waiting gauge
vllm:num_requests_waiting{model_name="served"} 2
`)
})

func TestDeployCompose(t *testing.T) {
	t.Parallel()
	var project struct {
		Services map[string]struct {
			Build       struct{ Context, Dockerfile string }
			Command     []string
			Environment map[string]string
			Volumes     []struct{ Source, Target string }
		}
	}
	normalised := runIn(t, testbed.Root(), "docker-compose", "--file", "deploy/compose/compose.yml", "config", "--format", "json")
	testbed.Must(t, json.Unmarshal([]byte(normalised), &project))

	// No image can be pulled, so a folder stands in for the containers' file systems.
	root := t.TempDir()
	for _, service := range project.Services {
		for _, volume := range service.Volumes {
			target := filepath.Join(root, volume.Target)
			testbed.Must(t, os.MkdirAll(filepath.Dir(target), 0o755))
			runIn(t, root, "cp", "-R", volume.Source, target)
		}
	}
	exists := func(path ...string) {
		t.Helper()
		_, err := os.Stat(filepath.Join(path...))
		testbed.Must(t, err)
	}

	exporter := project.Services["exporter"]
	exists(exporter.Build.Context, exporter.Build.Dockerfile)
	runIn(t, root, testbed.Binary(t), append(exporter.Command, "--config.check")...)

	report := runIn(t, root, "promtool3", "check", "config", "etc/prometheus/prometheus.yml")
	if !strings.Contains(report, "2 rule files found") {
		t.Errorf("Prometheus does not load the mixin:\n%s", report)
	}

	provisioning, err := os.ReadFile(filepath.Join(root, "etc/grafana/provisioning/dashboards/inference.yml"))
	testbed.Must(t, err)
	folder := decodeAs[struct {
		Providers []struct{ Options struct{ Path string } }
	}](t, string(provisioning)).Providers[0].Options.Path
	exists(root, folder, "inference-model.json")
	exists(root, project.Services["grafana"].Environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
}

func TestDeploySystemd(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	unit := strings.NewReplacer(
		"=inference_exporter ", "="+testbed.Binary(t)+" ",
		"/etc/inference_exporter", filepath.Join(testbed.Root(), "deploy/systemd"),
	).Replace(shipped(t, "deploy/systemd/inference_exporter.service"))

	// An unknown key is only a warning, so any output is a failure.
	output, err := exec.Command("systemd-analyze", "verify", testbed.WriteFile(t, dir, "inference_exporter.service", unit)).CombinedOutput()
	if err != nil || len(output) > 0 {
		t.Errorf("systemd-analyze: %v\n%s", err, output)
	}

	_, start, _ := strings.Cut(unit, "\nExecStart=")
	start, _, _ = strings.Cut(start, "\n")
	command := strings.Fields(start)
	runIn(t, dir, command[0], append(command[1:], "--config.check")...)
}
