package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func runningPod(name, ip string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: "uid", ResourceVersion: "2"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{declaring("http", 8000, corev1.ProtocolTCP)}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIP: ip},
	}
}

func declaring(name string, port int32, protocol corev1.Protocol) corev1.Container {
	return corev1.Container{Ports: []corev1.ContainerPort{{Name: name, ContainerPort: port, Protocol: protocol}}}
}

func TestExamine(t *testing.T) {
	type annotations = map[string]string
	twoPorts := func(pod *corev1.Pod) {
		pod.Spec.Containers = append(pod.Spec.Containers, declaring("metrics", 9000, corev1.ProtocolTCP))
	}
	for name, test := range map[string]struct {
		annotations annotations
		change      func(*corev1.Pod)
		want        string
	}{
		"the only port": {want: `ns/p http://127.0.0.2:8000 {namespace="ns", pod="p"}  uid`},
		"ours before Prometheus's": {
			annotations: annotations{
				"inference-exporter/port": " 1\n", "inference-exporter/path": "ours", "inference-exporter/runtime": "vLLM",
				"inference-exporter/model": "qwen3", "prometheus.io/port": "2", "prometheus.io/path": "/theirs",
			},
			want: `http://127.0.0.2:1/ours {model_name="qwen3", namespace="ns", pod="p"} vLLM`,
		},
		"Prometheus's": {
			annotations: annotations{"prometheus.io/port": "2", "prometheus.io/path": "/theirs?a=b", "prometheus.io/scheme": "https"},
			want:        "https://127.0.0.2:2/theirs?a=b ",
		},
		"a named port": {annotations{"inference-exporter/port": "metrics"}, twoPorts, "http://127.0.0.2:9000 "},
		"beside UDP": {
			change: func(pod *corev1.Pod) {
				pod.Spec.Containers = append(pod.Spec.Containers, declaring("dns", 53, corev1.ProtocolUDP))
			},
			want: "http://127.0.0.2:8000 ",
		},
		"IPv6":                 {change: func(pod *corev1.Pod) { pod.Status.PodIP = "::1" }, want: "http://[::1]:8000 "},
		"draining":             {change: func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }, want: "http://127.0.0.2:8000 "},
		"two ports":            {change: twoPorts, want: "declares the ports 8000, 9000; put the engine's port number in the annotation inference-exporter/port"},
		"no port":              {change: func(pod *corev1.Pod) { pod.Spec.Containers = nil }, want: "declares no TCP port;"},
		"unknown name":         {annotations: annotations{"inference-exporter/port": "1@other:80"}, want: `no TCP port named "1@other:80"`},
		"port too big":         {annotations: annotations{"inference-exporter/port": "70000"}, want: "from 1 to 65535"},
		"a host in the scheme": {annotations: annotations{"prometheus.io/scheme": "http://other/#"}, want: "must be http or https"},
		"a host in the path":   {annotations: annotations{"prometheus.io/path": "@other/"}, want: "http://127.0.0.2:8000/@other/ "},
		"finished":             {change: func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }, want: "phase is Succeeded"},
		"no IP":                {change: func(pod *corev1.Pod) { pod.Status.PodIP = "" }, want: "has no IP"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := runningPod("p", "127.0.0.2")
			pod.Annotations = test.annotations
			if test.change != nil {
				test.change(pod)
			}
			found := examine(pod)
			got := found.skipped
			if got == "" {
				got = fmt.Sprintln(found.target.Name, found.target.URL, found.target.Labels, found.target.Runtime, found.target.Incarnation)
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
