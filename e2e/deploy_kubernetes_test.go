//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// manifestBed is an API server, an engine and a GPU exporter. There is no kubelet, so it runs the exporter's container as a process.
type manifestBed struct {
	*testbed.Kubernetes
	engine, gpus *net.TCPAddr
}

// twoGPUs are held by the sidecar's pod and by one that the DaemonSet finds.
const twoGPUs = `# TYPE DCGM_FI_DEV_GPU_UTIL gauge
DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-00000000-0000-0000-0000-000000000001",namespace="default",pod="pod-0"} 50
DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-00000000-0000-0000-0000-000000000002",namespace="default",pod="on-gpu-1"} 50
`

func TestDeployKubernetes(t *testing.T) {
	t.Parallel()
	engine := httptest.NewServer(threeRunning)
	t.Cleanup(engine.Close)
	gpus := testbed.StartEngine(t, twoGPUs, "")
	bed := manifestBed{testbed.StartKubernetes(t), engine.Listener.Addr().(*net.TCPAddr), gpus.Listener.Addr().(*net.TCPAddr)}
	t.Run("sidecar", bed.sidecar)
	t.Run("DaemonSet", bed.daemonSet)
	t.Run("Helm chart", bed.helmChart)
	t.Run("GPUStack worker", bed.gpustackWorker)
}

// install fails on an unknown field, and on a warning such as one of Pod Security.
func (b manifestBed) install(t *testing.T, path string) {
	t.Helper()
	_, err := b.TryKubectl(shipped(t, path), "apply", "--validate=strict", "--warnings-as-errors", "-f", "-")
	testbed.Must(t, err)
}

// pod returns a workload's pod as the API server admits it in a dry run.
func (b manifestBed) pod(t *testing.T, namespace, workload string) corev1.Pod {
	t.Helper()
	get := func(part string) string {
		return b.Kubectl(t, "-n", namespace, "get", workload, "-o", "jsonpath={.spec.template."+part+"}")
	}
	admitted, err := b.TryKubectl(
		fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod-0", "labels": %s}, "spec": %s}`, get("metadata.labels"), get("spec")),
		"-n", namespace, "create", "--dry-run=server", "-o", "json", "-f", "-")
	testbed.Must(t, err)
	return decodeAs[corev1.Pod](t, admitted)
}

// run checks and starts a pod's last container, on the node gpu-1. Replacements apply to its arguments and files.
func (b manifestBed) run(t *testing.T, pod corev1.Pod, replacements ...string) *testbed.Exporter {
	t.Helper()
	container := pod.Spec.Containers[len(pod.Spec.Containers)-1]
	fields := map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "spec.nodeName": "gpu-1", "status.hostIP": "127.0.0.1",
	}
	// The GPU source that the manifests show in a comment is turned on, and must be read.
	gpuPort := fmt.Sprint(":", b.gpus.Port)
	replacements = append(replacements, "# gpus:", "gpus:", ":9400", gpuPort, ":10151", gpuPort)
	var env []string
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			variable.Value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+variable.Value)
		replacements = append(replacements, "$("+variable.Name+")", variable.Value)
	}
	inFiles := strings.NewReplacer(replacements...)
	for _, mount := range container.VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		if volume.ConfigMap == nil {
			continue
		}
		dir := t.TempDir()
		for name, content := range decodeAs[corev1.ConfigMap](t, b.Kubectl(t, "-n", pod.Namespace, "get", "configmap", volume.ConfigMap.Name, "-o", "json")).Data {
			testbed.WriteFile(t, dir, name, inFiles.Replace(content))
		}
		replacements = append(replacements, mount.MountPath, dir)
	}
	command := func(more ...string) *exec.Cmd {
		cmd := exec.Command(testbed.Binary(t))
		cmd.Env = env
		for _, arg := range slices.Concat(container.Args, more) {
			cmd.Args = append(cmd.Args, strings.NewReplacer(replacements...).Replace(arg))
		}
		return cmd
	}
	if output, err := command("--config.check").CombinedOutput(); err != nil {
		t.Fatalf("--config.check: %v\n%s", err, output)
	}
	exporter := testbed.StartExporterCommand(t, command())
	testbed.Eventually(t, time.Minute, func() error { return exporter.Scrape(t).Select("inference_exporter_gpu_source_up").Is(1) })
	return exporter
}

func awaitThreeRunning(t *testing.T, exporter *testbed.Exporter, labels ...string) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		return exporter.Scrape(t).Select("gpustack:num_requests_running", labels...).Is(3)
	})
}

func checkPodMonitorScrapes(t *testing.T, podMonitor string, pod corev1.Pod) {
	t.Helper()
	spec := decodeAs[struct {
		Spec struct {
			Selector            struct{ MatchLabels map[string]string }
			PodMetricsEndpoints []struct {
				Port        string
				HonorLabels bool
			}
		}
	}](t, podMonitor).Spec
	for name, value := range spec.Selector.MatchLabels {
		if pod.Labels[name] != value {
			t.Errorf("the PodMonitor wants %s=%s, and the pod has %v", name, value, pod.Labels)
		}
	}
	endpoint, port := spec.PodMetricsEndpoints[0], pod.Spec.Containers[len(pod.Spec.Containers)-1].Ports[0]
	if endpoint.Port != port.Name || !endpoint.HonorLabels {
		t.Errorf("the PodMonitor has %+v for the port %q", endpoint, port.Name)
	}
	if help := testbed.Run(t, "", "--help-long"); !strings.Contains(help.Stdout+help.Stderr, fmt.Sprint(":", port.ContainerPort)) {
		t.Errorf("%d is not the exporter's default port", port.ContainerPort)
	}
}

func (b manifestBed) sidecar(t *testing.T) {
	b.install(t, "deploy/kubernetes/sidecar.yml")
	pod := b.pod(t, "default", "deployment/qwen3")
	checkPodMonitorScrapes(t, shipped(t, "deploy/kubernetes/podmonitor.yml"), pod)
	exporter := b.run(t, pod, "127.0.0.1:8000", b.engine.String())
	awaitThreeRunning(t, exporter, "model_instance_name=pod-0", "model_name=qwen3")
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:instance_gpu_share_ratio", "gpu=0", "model_name=qwen3").Is(1))
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:max_running_requests").Is(256))

	// The whole way to the autoscaler. This engine is busy and gives no estimate, so only its queue can add replicas.
	// The simulated day in e2e/capacity scales on the other trigger.
	keda := decodeAs[struct {
		Spec struct {
			Triggers []struct{ Metadata struct{ Query string } }
		}
	}](t, shipped(t, "deploy/kubernetes/keda.yml"))
	needed, queue := keda.Spec.Triggers[0].Metadata.Query, keda.Spec.Triggers[1].Metadata.Query
	prometheus := startPrometheusWithMixin(t, exporter)
	prometheus.Await(t, queue, 2)
	prometheus.Await(t, "absent("+needed+")", 1)

	// A sidecar that stops answering must not read as less load.
	exporter.Stop()
	prometheus.Await(t, queue+" and on () max_over_time(up[5s]) == 0", 2)
	prometheus.Await(t, "deployment:inference_requests_in_flight:sum and on () max_over_time(up[5s]) == 0", 5)
}

func (b manifestBed) daemonSet(t *testing.T) {
	const name = "inference-exporter"
	b.install(t, "deploy/kubernetes/daemonset.yml")
	pod := b.pod(t, name, "daemonset/"+name)
	checkPodMonitorScrapes(t, shipped(t, "deploy/kubernetes/podmonitor.yml"), pod)
	checkPrometheusRule(t, shipped(t, "deploy/kubernetes/prometheusrule.yml"), shippedMixin)
	b.checkRights(t, name, name, "default", "pods [] [] [list watch]")

	b.runEngine(t, "default", "on-gpu-1", "gpu-1")
	b.runEngine(t, "default", "on-gpu-2", "gpu-2")
	exporter := b.runWithServiceAccount(t, pod)
	awaitThreeRunning(t, exporter, "namespace=default", "pod=on-gpu-1")
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:instance_gpu_share_ratio", "gpu=1", "pod=on-gpu-1").Is(1))
	testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_discovery_targets", "discovery=kubernetes").Is(1))

	// The sidecar is an example to copy from, and so is written by hand. What it shares with the chart must not drift.
	b.install(t, "deploy/kubernetes/sidecar.yml")
	ours, sidecar := pod.Spec.Containers[0], b.pod(t, "default", "deployment/qwen3").Spec.Containers[1]
	if sidecar.Image != ours.Image || !reflect.DeepEqual(sidecar.SecurityContext, ours.SecurityContext) {
		t.Errorf("the sidecar's image or security context is not the chart's: %v", sidecar)
	}
}

// runEngine makes the engine a labelled pod on a node.
func (b manifestBed) runEngine(t *testing.T, namespace, name, node string) {
	t.Helper()
	b.Apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {namespace: %s, name: %s, labels: {inference-exporter/discover: "true"}}
spec: {nodeName: %s, containers: [{name: engine, image: engine, ports: [{containerPort: %d}]}]}
`, namespace, name, node, b.engine.Port))
	b.RunPod(t, namespace, name, "127.0.0.1")
}

// runWithServiceAccount is run for an exporter that finds pods, with its own pod's rights.
func (b manifestBed) runWithServiceAccount(t *testing.T, pod corev1.Pod) *testbed.Exporter {
	t.Helper()
	return b.run(t, pod, "kubernetes:\n", "kubernetes:\n  kubeconfig: "+b.KubeconfigFor(t, pod.Namespace, pod.Spec.ServiceAccountName)+"\n")
}

// checkRights compares all that a service account may do in a namespace, beyond what any account may, with kubectl's lines.
func (b manifestBed) checkRights(t *testing.T, accountNamespace, account, namespace string, want ...string) {
	t.Helper()
	rightsOf := func(account string) (rights []string) {
		as := "--as=system:serviceaccount:" + accountNamespace + ":" + account
		for line := range strings.Lines(b.Kubectl(t, "-n", namespace, "auth", "can-i", "--list", as)) {
			rights = append(rights, strings.Join(strings.Fields(line), " "))
		}
		return rights
	}
	common := rightsOf("nobody")
	testbed.Eventually(t, time.Minute, func() error {
		got := slices.DeleteFunc(rightsOf(account), func(right string) bool { return slices.Contains(common, right) })
		if !slices.Equal(got, want) {
			return fmt.Errorf("in %s, %s may %q; want %q", namespace, account, got, want)
		}
		return nil
	})
}

// runOnGPUStack makes the engine at a loopback port an instance of worker 1.
func runOnGPUStack(server *gpustacktest.Server, port int) {
	server.PutModel(gpustacktest.Model{ID: 1, Name: "qwen3", Backend: "vLLM"})
	server.PutInstance(gpustacktest.Instance{ID: 1, Name: "qwen3-0", ModelID: 1, ModelName: "qwen3", WorkerID: 1, WorkerIP: "127.0.0.1", Port: port})
}

func (b manifestBed) gpustackWorker(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	runOnGPUStack(server, b.engine.Port)
	// The parts of GPUStack's DaemonSet that the patch relies on.
	b.Apply(t, fmt.Sprintf(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: gpustack-worker}
spec:
  selector: {matchLabels: {app: gpustack-worker}}
  template:
    metadata: {labels: {app: gpustack-worker}}
    spec:
      hostNetwork: true
      containers:
        - name: gpustack-worker
          image: worker
          env: [{name: GPUSTACK_SERVER_URL, value: %q}]
          envFrom: [{secretRef: {name: registration-token}}]
      volumes: [{name: gpustack-data-dir, hostPath: {path: /var/lib/gpustack}}]
`, server.URL))
	withGPUs := strings.Replace(shipped(t, "deploy/gpustack/worker-patch.yml"), "# args:", "args:", 1)
	patch := []string{"patch", "daemonset", "gpustack-worker", "--type=json", "--warnings-as-errors", "--patch", withGPUs}
	b.Kubectl(t, patch...)
	if _, err := b.TryKubectl("", patch...); err == nil {
		t.Error("patching again must be refused, not add a second exporter")
	}

	pod := b.pod(t, "default", "daemonset/gpustack-worker")
	if containers := pod.Spec.Containers; len(containers) != 2 || containers[0].Name != "gpustack-worker" {
		t.Fatalf("the worker must stay first: %v", containers)
	}
	hasServiceAccount := func(container corev1.Container) bool {
		return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return strings.HasPrefix(m.Name, "kube-api-access") })
	}
	sidecar := &pod.Spec.Containers[1]
	if !hasServiceAccount(pod.Spec.Containers[0]) || hasServiceAccount(*sidecar) || len(sidecar.EnvFrom) > 0 {
		t.Errorf("the worker's credentials must stay with the worker alone: %v", pod.Spec.Containers)
	}
	sidecar.Args = append(sidecar.Args, "--gpustack.token-file="+server.TokenFile)
	awaitThreeRunning(t, b.run(t, pod), "model_instance_name=qwen3-0", "worker_name=worker-1")
}
