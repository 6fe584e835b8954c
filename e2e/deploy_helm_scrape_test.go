//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// podTarget is an entry of a file_sd file.
type podTarget struct {
	Targets []string       `json:"targets"`
	Labels  model.LabelSet `json:"labels"`
}

// newPodTarget is what Kubernetes discovery and the Operator's own relabelings make of a workload's pod.
func newPodTarget(t *testing.T, workload, pod, node, address string) podTarget {
	t.Helper()
	object := decodeAs[appsv1.Deployment](t, workload)
	namespace := model.LabelValue(object.Namespace)
	labels := model.LabelSet{
		"__meta_kubernetes_namespace": namespace, "__meta_kubernetes_pod_node_name": model.LabelValue(node),
		"namespace": namespace, "pod": model.LabelValue(pod),
	}
	for name, value := range object.Spec.Template.Labels {
		labels[model.LabelName("__meta_kubernetes_pod_label_"+regexp.MustCompile(`\W`).ReplaceAllString(name, "_"))] = model.LabelValue(value)
	}
	return podTarget{[]string{address}, labels}
}

func TestAReplacedExporterContinuesItsSeries(t *testing.T) {
	t.Parallel()
	engine := httptest.NewServer(threeRunning)
	t.Cleanup(engine.Close)
	old, replacement := testbed.StartExporter(t, "--target", engine.URL), testbed.StartExporter(t, "--target", engine.URL)

	_, sidecar, _ := strings.Cut(shipped(t, "deploy/kubernetes/sidecar.yml"), "\n---\n")
	daemonSet := renderTemplate(t, "", "workload.yaml")
	otherRelease := renderTemplate(t, "fullnameOverride: other", "workload.yaml")
	deployment := renderTemplate(t, docExample(t, "deployment.md", "kind: Deployment"), "workload.yaml")
	dir := t.TempDir()
	list := func(exporter *testbed.Exporter, generation string) string {
		text, err := json.Marshal([]podTarget{
			newPodTarget(t, daemonSet, "a-"+generation, "gpu-1", exporter.Address),
			newPodTarget(t, daemonSet, "b-"+generation, "gpu-2", exporter.Address),
			newPodTarget(t, otherRelease, "c-"+generation, "gpu-1", exporter.Address),
			newPodTarget(t, deployment, "d-"+generation, "node-"+generation, exporter.Address),
			newPodTarget(t, sidecar, "qwen3-"+generation, "gpu-1", exporter.Address),
		})
		testbed.Must(t, err)
		return testbed.WriteFile(t, dir, "pods.json", string(text))
	}

	relabelings := renderOne[struct {
		Spec struct {
			PodMetricsEndpoints []struct{ Relabelings json.RawMessage }
		}
	}](t, "podMonitor: {enabled: true}", "podmonitor.yaml").Spec.PodMetricsEndpoints[0].Relabelings
	prometheus := testbed.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 1s}
scrape_configs:
  - {job_name: pods, honor_labels: true, file_sd_configs: [{files: [%q], refresh_interval: 1s}], relabel_configs: %s}`,
		list(old, "old"), strings.NewReplacer("sourceLabels", "source_labels", "targetLabel", "target_label").Replace(string(relabelings))))
	prometheus.Await(t, "count(gpustack:num_requests_running)", 5)

	old.Stop()
	prometheus.Await(t, "count(up == 0)", 5)
	list(replacement, "new")
	prometheus.Await(t, "count(gpustack:num_requests_running)", 5)
	for _, instance := range []string{"gpu-1", "gpu-2", "monitoring/other/gpu-1", "monitoring/test-inference-exporter"} {
		prometheus.Await(t, fmt.Sprintf(`count(last_over_time(gpustack:num_requests_running{job="inference_exporter", instance=%q}[1h]))`, instance), 1)
	}
	// A sidecar's pod is its engine's, so a new pod is a new engine.
	prometheus.Await(t, `count(count by (instance) (last_over_time(gpustack:num_requests_running{pod=~"qwen3-.+"}[1h])))`, 2)
}
