package kubernetes

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
)

func runningPod(name, ip string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: "uid", ResourceVersion: "2"},
		Spec:       corev1.PodSpec{Containers: declaring("http:8000")},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIP: ip},
	}
}

// declaring returns a container for each word of the form NAME:NUMBER, or NAME:NUMBER/PROTOCOL.
func declaring(ports string) []corev1.Container {
	var containers []corev1.Container
	for word := range strings.FieldsSeq(ports) {
		word, protocol, _ := strings.Cut(word, "/")
		name, digits, _ := strings.Cut(word, ":")
		number, _ := strconv.Atoi(digits)
		port := corev1.ContainerPort{Name: name, ContainerPort: int32(number), Protocol: corev1.Protocol(cmp.Or(protocol, "TCP"))}
		containers = append(containers, corev1.Container{Ports: []corev1.ContainerPort{port}})
	}
	return containers
}

func TestChoosePort(t *testing.T) {
	for name, test := range map[string]struct{ ordinary, sidecars, init, annotated, want string }{
		"the only port":                 {ordinary: "api:1", want: "1"},
		"beside UDP":                    {ordinary: "api:1 dns:53/UDP", want: "1"},
		"metrics before http":           {ordinary: "http:1 grpc:2 metrics:3", want: "3"},
		"http among others":             {ordinary: "grpc:1 http:2", want: "2"},
		"no telling name":               {ordinary: "a:1 b:2", want: "the pod declares the ports 1, 2"},
		"none":                          {want: "the pod declares no TCP port"},
		"an undeclared number":          {ordinary: "metrics:1", annotated: "9", want: "9"},
		"a name":                        {ordinary: "metrics:1 api:2", annotated: "api", want: "2"},
		"an unknown name":               {ordinary: "http:1", annotated: "1@other:80", want: `the pod declares no TCP port named "1@other:80"`},
		"a sidecar's only port":         {sidecars: "api:1", want: "1"},
		"a sidecar's, by name":          {ordinary: "http:1", sidecars: "api:2", annotated: "api", want: "2"},
		"a sidecar's metrics":           {ordinary: "a:1 b:2", sidecars: "metrics:3", want: "3"},
		"the engine's before a mesh's":  {ordinary: "api:1", sidecars: "metrics:2", want: "1"},
		"the engine's http, too":        {ordinary: "http:1 grpc:2", sidecars: "metrics:3", want: "1"},
		"never a mesh's for want of it": {ordinary: "a:1 b:2", sidecars: "envoy:3", want: "the pod declares the ports 1, 2, 3"},
		"an init container that ends":   {init: "http:1", want: "the pod declares no TCP port"},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: declaring(test.ordinary), InitContainers: declaring(test.init)}}
		for _, sidecar := range declaring(test.sidecars) {
			sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, sidecar)
		}
		port, err := choosePort(pod, test.annotated)
		got := fmt.Sprint(port)
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestExamine(t *testing.T) {
	type keys = map[string]string
	settings := &config.Kubernetes{PodLabels: keys{"example.com/team": "team", "llm-d.ai/role": "engine_role"}}
	for name, test := range map[string]struct {
		annotations, labels keys
		change              func(*corev1.Pod)
		want                string
	}{
		"plain": {want: `ns/p http://127.0.0.2:8000 {namespace="ns", pod="p"}  uid`},
		"our annotations before Prometheus's": {
			annotations: keys{
				"inference-exporter/port": " 1\n", "inference-exporter/path": "ours", "inference-exporter/runtime": "vLLM",
				"inference-exporter/model": "qwen3", "prometheus.io/port": "2", "prometheus.io/path": "/theirs",
			},
			want: `http://127.0.0.2:1/ours {model_name="qwen3", namespace="ns", pod="p"} vLLM`,
		},
		"Prometheus's annotations": {
			annotations: keys{"prometheus.io/port": "2", "prometheus.io/path": "/theirs?a=b", "prometheus.io/scheme": "https"},
			want:        "https://127.0.0.2:2/theirs?a=b ",
		},
		"pod labels": {
			labels: keys{"example.com/team": "search", "llm-d.ai/role": "Prefill", "other": "x"},
			want:   `{engine_role="prefill", namespace="ns", pod="p", team="search"}`,
		},
		"a role label that is no role": {labels: keys{"llm-d.ai/role": "both"}, want: `{namespace="ns", pod="p"}`},
		"the role annotation before the label": {
			annotations: keys{"inference-exporter/role": "decode"},
			labels:      keys{"llm-d.ai/role": "prefill"},
			want:        `{engine_role="decode", `,
		},
		"a role annotation that is no role": {
			annotations: keys{"inference-exporter/role": "decoder"},
			want:        `{namespace="ns", pod="p"}  uid the annotation inference-exporter/role is "decoder"`,
		},
		"IPv6":                 {change: func(pod *corev1.Pod) { pod.Status.PodIP = "::1" }, want: "http://[::1]:8000 "},
		"draining":             {change: func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }, want: "http://127.0.0.2:8000 "},
		"no port":              {change: func(pod *corev1.Pod) { pod.Spec.Containers = nil }, want: "annotation inference-exporter/port"},
		"port too big":         {annotations: keys{"inference-exporter/port": "70000"}, want: "from 1 to 65535"},
		"a host in the scheme": {annotations: keys{"prometheus.io/scheme": "http://other/#"}, want: "must be http or https"},
		"a host in the path":   {annotations: keys{"prometheus.io/path": "@other/"}, want: "http://127.0.0.2:8000/@other/ "},
		"finished":             {change: func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }, want: "phase is Succeeded"},
		"no IP":                {change: func(pod *corev1.Pod) { pod.Status.PodIP = "" }, want: "has no IP"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := runningPod("p", "127.0.0.2")
			pod.Annotations, pod.Labels = test.annotations, test.labels
			if test.change != nil {
				test.change(pod)
			}
			info := examine(pod, settings, discoverytest.Builtin(t))
			got := info.ineligible + info.invalid
			if got == "" {
				target := info.targets[0]
				got = fmt.Sprintln(target.Name, target.URL, target.Labels, target.Runtime, target.Incarnation, info.warning)
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestCredentialsGoOnlyToPodsOfListedNamespaces(t *testing.T) {
	for namespaces, trusted := range map[string]int{"": 0, "other": 0, "other ns": 1} {
		pod := examine(runningPod("p", "127.0.0.2"), &config.Kubernetes{Namespaces: strings.Fields(namespaces)}, discoverytest.Builtin(t))
		targets := pod.targets
		if asked := discoverytest.Addresses(t, targets)[0]; asked != "ns/p=127.0.0.2:8000" || len(discoverytest.Trusted(t, targets)) != trusted {
			t.Errorf("with the namespaces %q, %s has the guard %v", namespaces, asked, targets[0].Guard)
		}
	}
}
