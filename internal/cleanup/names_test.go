package cleanup

import (
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
)

func TestAContainerNeedsGPUStacksName(t *testing.T) {
	for _, test := range []struct {
		name, component string
		isGPUStacks     bool
	}{
		{"qwen3.5-aB3xZ-run-0", "run", true},
		{"qwen3.5-aB3xZ-run-12", "run", true},
		{"qwen3.5-aB3xZ-init-0", "init", true},
		{"qwen3.5-aB3xZ-pause", "pause", true},
		{"qwen3.5-aB3xZ-unhealthy-restart", "unhealthy-restart", true},
		{"my-finetune", "run", false},
		{"qwen3.5-aB3xZ", "run", false},
		{"qwen3.5-aB3xZ-run-0-copy", "run", false},
		{"old-qwen3.5-aB3xZ-run-0", "run", false},
		{"qwen3x5-aB3xZ-run-0", "run", false},
		{"qwen3.5-aB3xZ-pause", "run", false},
		{"qwen3.5-aB3xZ-unhealthy-restart", "", false},
		{"qwen3.5-aB3xZ-sidecar", "sidecar", false},
	} {
		labels := map[string]string{"p/workload": "qwen3.5-aB3xZ", "p/component": test.component}
		r := (&dockerPlatform{prefix: "p/"}).containerResource(container.Summary{Names: []string{"/" + test.name}, Labels: labels})
		if r.lookalike == test.isGPUStacks {
			t.Errorf("%s as component %q: lookalike is %t", test.name, test.component, r.lookalike)
		}
	}
}

func TestAKubernetesObjectNeedsGPUStacksName(t *testing.T) {
	// This is the FNV-1a hash of "A".
	const hashed = "gpustack-af63fc4c860222ec"
	for _, test := range []struct {
		workload, name string
		component      component
		isGPUStacks    bool
	}{
		{"qwen3-ab3xz", "qwen3-ab3xz", pod, true},
		{"qwen3-ab3xz", "qwen3-ab3xz", service, true},
		{"qwen3-ab3xz", "qwen3-ab3xz-0-1", configMap, true},
		{"A", hashed, pod, true},
		{"A", hashed + "-0-0", configMap, true},
		{"B", hashed, pod, false},
		{"qwen3-ab3xz", "qwen3-ab3xz-debug", pod, false},
		{"qwen3-ab3xz", "qwen3-ab3xz-public", service, false},
		{"qwen3-ab3xz", "my-notes", configMap, false},
	} {
		object := metav1.ObjectMeta{Name: test.name, Labels: map[string]string{"p/workload": test.workload}}
		if r := (&kubernetesPlatform{workloadLabel: "p/workload"}).newResource(test.component, object); r.lookalike == test.isGPUStacks {
			t.Errorf("%s of workload %s: lookalike is %t", test.name, test.workload, r.lookalike)
		}
	}
}

func TestRecordedContainersAreAllGPUStacks(t *testing.T) {
	gpustacktest.EachRecording(t, "*-container-labels.txt", func(t *testing.T, _ string, content []byte) {
		checked := 0
		for line := range strings.Lines(string(content)) {
			nameStateAndLabels := strings.Fields(line)
			if len(nameStateAndLabels) < 3 {
				continue
			}
			c := container.Summary{Names: []string{"/" + nameStateAndLabels[0]}, Labels: map[string]string{}}
			for label := range strings.SplitSeq(nameStateAndLabels[2], ",") {
				name, value, _ := strings.Cut(label, "=")
				c.Labels[name] = value
			}
			if r := (&dockerPlatform{prefix: "runtime.gpustack.ai/"}).containerResource(c); r.lookalike {
				t.Errorf("%s is taken for a lookalike", r.name)
			}
			checked++
		}
		if checked == 0 {
			t.Error("the recording lists no container")
		}
	})
}
