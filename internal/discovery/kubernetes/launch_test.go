package kubernetes

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

func TestFlagsAreThoseOfTheContainerWithThePort(t *testing.T) {
	running := func(port int32, args string) corev1.Container {
		container := corev1.Container{Args: strings.Fields(args), Env: []corev1.EnvVar{{Name: "SEQS", Value: "7"}}}
		if port != 0 {
			container.Ports = []corev1.ContainerPort{{ContainerPort: port, Protocol: corev1.ProtocolTCP}}
		}
		return container
	}
	script := running(8000, "")
	script.Command, script.Args = []string{"sh", "-c"}, []string{"pip install x && \\\n vllm serve m --max-num-seqs $SEQS"}
	type containers = []corev1.Container
	for name, test := range map[string]struct {
		containers containers
		want       float64
	}{
		"the one that declares it":    {containers{running(9000, "--max-num-seqs 1"), running(8000, "--max-num-seqs 2")}, 2},
		"a proxy that declares it":    {containers{running(8200, "--max-num-seqs 1"), running(8000, "--to 8200")}, 0},
		"the only container":          {containers{running(0, "--max-num-seqs 3")}, 3},
		"the one that names it":       {containers{running(0, "vllm serve --port 1 --max-num-seqs 1"), running(0, "vllm serve --max-num-seqs 4")}, 4},
		"no telling which":            {containers{running(0, "--max-num-seqs 1"), running(0, "--max-num-seqs 2")}, 0},
		"a variable for the kubelet":  {containers{running(8000, "--max-num-seqs=$(SEQS)")}, 7},
		"a variable that has a value": {containers{script}, 7},
		"a variable that has none":    {containers{running(8000, "--max-num-seqs=$(OTHER)")}, 0},
	} {
		got := 0.0
		pod := runningPod("p", "127.0.0.2")
		pod.Spec.Containers, pod.Annotations = test.containers, map[string]string{"prometheus.io/port": "8000"}
		for _, flag := range examine(pod, &config.Kubernetes{}, discoverytest.Builtin(t)).targets[0].Flags {
			got += flag.Value
		}
		if got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestPodsAreReadAgainUnderNewMappings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pod := runningPod("p", "127.0.0.2")
		pod.Spec.NodeName, pod.Spec.Containers[0].Args = "gpu-7", []string{"--slots=5"}
		server := &apiServer{}
		server.set(nil, pod)
		source, recorder := start(t, server)
		if got := recorder.Targets()[0]; got.Node != "gpu-7" || got.Flags != nil {
			t.Errorf("got the node %q and the flags %v, want gpu-7 and none", got.Node, got.Flags)
		}

		recorder.UseMappings(t, "runtimes: [{name: vLLM, flags: {max_running_requests: {names: [--slots]}}}]")
		source.Hint()
		discoverytest.Pass(2 * time.Second)
		if got := recorder.Targets()[0].Flags; len(got) != 1 || got[0].Value != 5 {
			t.Errorf("got the flags %v, want --slots 5", got)
		}
		if status := source.Status(); status.State != module.OK || recorder.Metric(t, "failures_total") != 0 {
			t.Errorf("the second list counts as a failure: %+v", status)
		}
	})
}

func TestOnlyARenamedResourceShowsTimeSlicing(t *testing.T) {
	for name, want := range map[corev1.ResourceName]bool{"nvidia.com/gpu.shared": true, "nvidia.com/gpu": false, "example.com/disk.shared": false} {
		pod := runningPod("p", "127.0.0.2")
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{name: {}}
		if got := examine(pod, &config.Kubernetes{}, discoverytest.Builtin(t)).targets[0].GPUs.TimeSliced; got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
