package kubernetes

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestAPodsEnginesAreFoundWithNoAnnotation(t *testing.T) {
	const proxy = "{name: proxy, image: envoy, ports: [{name: http, containerPort: 8000}, {name: metrics, containerPort: 9090}]}"
	for name, test := range map[string]struct{ metadata, containers, want string }{
		"among sidecars": {containers: proxy + ", {command: [vllm, serve, m, --port, '8200']}", want: "p=:8200"},
		"with no port":   {containers: "{command: [python3, -m, sglang.launch_server]}", want: "p=:30000"},
		"by its image":   {containers: proxy + ", {image: vllm/vllm-openai, args: [org/m, --port=81]}", want: "p=:81"},
		"a sidecar with its image": {
			containers: "{image: vllm/vllm-openai, command: [sleep, infinity]}, {image: vllm/vllm-openai, args: [--model, m]}", want: "p=:8000",
		},
		"Ollama's variable":            {containers: "{image: ollama/ollama, env: [{name: OLLAMA_HOST, value: '0.0.0.0:81'}]}", want: "p=:81"},
		"a variable of the image":      {containers: "{image: huggingface/text-generation-inference, ports: [{containerPort: 80}]}", want: "p=:80"},
		"metrics on their own port":    {containers: "{command: [tritonserver], readinessProbe: {httpGet: {port: 8000}}}", want: "p=:8002"},
		"two defaults":                 {containers: "{command: [llama-server]}", want: "p=:9931 or [8080]"},
		"the default that it declares": {containers: "{command: [llama-server], ports: [{containerPort: 8080}]}", want: "p=:8080"},
		"a default that a sidecar has": {containers: "{command: [llama-server]}, {ports: [{containerPort: 8080}]}", want: "p=:9931"},
		"a port in a file": {
			containers: "{command: [vllm, serve, --config, c.yaml], ports: [{name: a, containerPort: 81}, {name: b, containerPort: 82}], " +
				"startupProbe: {tcpSocket: {port: b}}}",
			want: "p=:82",
		},
		"a port in a ConfigMap": {
			containers: `{command: [sh, -c, 'vllm serve --port "$PORT"'], envFrom: [{configMapRef: {name: c}}], livenessProbe: {httpGet: {port: 81}}}`,
			want:       "p=:81",
		},
		"never a side channel": {containers: "{command: [sh, -c, 'vllm serve $MORE'], ports: [{name: nixl, containerPort: 5600}]}", want: "p=:8000"},
		"TLS by its probe":     {containers: "{command: [./run], readinessProbe: {httpGet: {port: 81, scheme: HTTPS}}}", want: "p=https://:81"},
		"TLS by its flags":     {containers: `{command: [bash, -c, 'eval "exec vllm serve $@"', --], args: [--ssl-certfile, c]}`, want: "p=https://:8000"},
		"the one with GPUs": {
			containers: "{ports: [{containerPort: 81}]}, {ports: [{containerPort: 82}], resources: {limits: {nvidia.com/gpu: 1}}}", want: "p=:82",
		},
		"behind a proxy":                       {containers: "{command: [vllm, serve, --host, 127.0.0.1]}, {ports: [{containerPort: 81}]}", want: "p=:81"},
		"behind a proxy, by name":              {containers: "{command: [vllm, serve, --host, localhost]}, {ports: [{containerPort: 81}]}", want: "p=:81"},
		"behind a proxy, by default":           {containers: "{command: [sglang, serve]}, {ports: [{containerPort: 81}]}", want: "p=:30000 or [81]"},
		"a fallback that may not apply":        {containers: "{command: [sh, -c, 'vllm serve --port ${PORT:-8000}'], ports: [{containerPort: 81}]}", want: "p=:81"},
		"a port in the entrypoint":             {containers: "{image: corp/vllm/vllm-openai-qwen, ports: [{containerPort: 81}]}", want: "p=:81"},
		"never Triton's other port":            {containers: "{command: [sh, -c, 'tritonserver $MORE'], readinessProbe: {httpGet: {port: 8000}}}", want: "p=:8002"},
		"never a sidecar for want of a page":   {containers: "{command: [vllm, serve, --grpc]}, {ports: [{containerPort: 6379}]}", want: "invalid: with --grpc"},
		"never a side channel for want of one": {containers: "{command: [vllm, serve, --uds, /a.sock], ports: [{name: zmq, containerPort: 5557}]}", want: "invalid: vLLM listens"},
		"behind nothing":                       {containers: "{command: [vllm, serve, --host, 127.0.0.1]}", want: "invalid: vLLM listens where only its own pod can reach it"},
		"every rank": {
			containers: "{command: [vllm, serve, --port, '8200', -dpl, '2', --data-parallel-multi-port-external-lb], readinessProbe: {httpGet: {port: 8208}}}",
			want:       "p=:8200 p:8201=:8201",
		},
		"every rank, with one annotated": {
			metadata:   "annotations: {prometheus.io/port: '8201'}",
			containers: "{command: [vllm, serve, --port, '8200', -dpl, '2', --data-parallel-multi-port-external-lb]}",
			want:       "p=:8201 p:8200=:8200",
		},
		"a role in its flags": {containers: `{command: [vllm, serve, --kv-transfer-config, '{"kv_role": "kv_producer"}']}`, want: "p=:8000 prefill"},
		"llm-d's role":        {metadata: "labels: {llm-d.ai/role: decode}", containers: "{command: [vllm, serve]}", want: "p=:8000 decode"},
		"a follower, by its index": {
			metadata: "labels: {index: '1'}",
			containers: `{command: [sh, -c, 'if [ $I -eq 0 ]; then vllm serve m; else vllm serve m --headless; fi'], ports: [{containerPort: 8000}], ` +
				`env: [{name: I, valueFrom: {fieldRef: {fieldPath: "metadata.labels['index']"}}}]}`,
			want: "holds GPUs for m",
		},
		"a worker of Ray":       {containers: "{image: vllm/vllm-openai, command: [ray, start, --block]}", want: "ineligible"},
		"a worker with no port": {containers: "{command: [python3, -m, dynamo.vllm]}", want: "invalid: it was started without a fixed port; a worker serves"},
	} {
		pod := runningPod("p", "10.0.0.1")
		pod.Spec.Containers = nil
		text := fmt.Sprintf("{metadata: {%s}, spec: {containers: [%s]}}", test.metadata, test.containers)
		testbed.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "containerPort:", "protocol: TCP, containerPort:")), pod))
		got := describePod(t, examine(pod, &config.Kubernetes{}, discoverytest.Builtin(t)))
		if isCutShort := strings.HasPrefix(got, "invalid") && strings.HasPrefix(got, test.want); got != test.want && !isCutShort {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func describePod(t *testing.T, info *podInfo) string {
	switch {
	case info.follower != nil:
		return "holds GPUs for " + string(info.follower.Labels["model_name"])
	case info.ineligible != "":
		return "ineligible"
	case info.invalid != "":
		return "invalid: " + info.invalid
	}
	first := info.targets[0]
	words := append(discoverytest.Addresses(t, info.targets), first.Role, string(first.Labels["engine_role"]))
	if len(first.OtherPorts) > 0 {
		words = append(words, fmt.Sprint("or ", first.OtherPorts))
	}
	return strings.NewReplacer("ns/", "", "10.0.0.1", "").Replace(strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

func TestAFailedPodStaysDownUntilItIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owned := func(name, ip string, phase corev1.PodPhase) *corev1.Pod {
			pod := runningPod(name, ip)
			pod.Status.Phase, pod.OwnerReferences = phase, []metav1.OwnerReference{{UID: "set", Controller: new(true)}}
			return pod
		}
		server := &apiServer{}
		server.set(nil, owned("a", "127.0.0.2", corev1.PodRunning), owned("b", "127.0.0.3", corev1.PodRunning), owned("old", "", corev1.PodFailed))
		_, recorder := start(t, server)
		after := func(pod *corev1.Pod, want string) {
			t.Helper()
			discoverytest.Pass(time.Second)
			server.send(t, watch.Modified, pod)
			discoverytest.Pass(time.Second)
			if got := strings.Join(discoverytest.Addresses(t, recorder.Targets()), " "); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		after(owned("a", "", corev1.PodFailed), "ns/b=127.0.0.3:8000 ns/a=127.0.0.2:8000!")
		after(owned("c", "127.0.0.4", corev1.PodRunning), "ns/b=127.0.0.3:8000 ns/c=127.0.0.4:8000")
		after(owned("b", "", corev1.PodFailed), "ns/c=127.0.0.4:8000 ns/b=127.0.0.3:8000!")
		discoverytest.Pass(discovery.Linger + watchTime)
		recorder.Want(t, "ns/c")
	})
}
