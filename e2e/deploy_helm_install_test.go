//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func (b manifestBed) helmChart(t *testing.T) {
	const namespace, name = "monitoring", "metrics-inference-exporter"
	b.CreateNamespace(t, namespace)
	b.Kubectl(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	b.CreateNamespace(t, "serving")
	b.runEngine(t, "serving", "qwen-0", "gpu-1")
	upgrade := func(t *testing.T, values string) (podTemplate string) {
		t.Helper()
		b.helmInstall(t, namespace, "metrics", chart, values)
		return b.Kubectl(t, "-n", namespace, "get", "daemonset", name, "-o", "jsonpath={.spec.template}")
	}

	// The Operator is not run, but the API server checks its objects against its schemas.
	b.Apply(t, runIn(t, "", "operator-crds"))
	b.Kubectl(t, "wait", "--for=condition=Established", "--timeout=1m", "customresourcedefinitions", "--all")

	first := upgrade(t, "")
	b.checkRights(t, namespace, name, "default", "pods [] [] [list watch]")

	t.Run("the optional objects hold the mixin, and leave the pods alone", func(t *testing.T) {
		if upgrade(t, `
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboards: {enabled: true, namespace: default}`) != first {
			t.Error("the pods were rolled")
		}
		get := func(kind string) string {
			return b.Kubectl(t, "-n", namespace, "get", kind, "--selector=release=prometheus", "-o", "jsonpath={.items[0]}")
		}
		checkPodMonitorScrapes(t, get("podmonitors"), b.pod(t, namespace, "daemonset/"+name))
		checkPrometheusRule(t, get("prometheusrules"), shippedMixin)
		dashboards := b.Kubectl(t, "-n", "default", "get", "configmaps", "--selector=grafana_dashboard=1", "-o", "json")
		checkDashboards(t, decodeAs[corev1.ConfigMapList](t, dashboards).Items, shippedMixin)
	})

	t.Run("a new config rolls the pods, and narrows their rights", func(t *testing.T) {
		if upgrade(t, commentedValues(t)) == first {
			t.Error("the pods were not rolled")
		}
		b.checkRights(t, namespace, name, "serving", "pods [] [] [list watch]")
		b.checkRights(t, namespace, name, "default")
		exporter := b.runWithServiceAccount(t, b.pod(t, namespace, "daemonset/"+name))
		awaitThreeRunning(t, exporter, "namespace=serving", "pod=qwen-0")
	})

	t.Run("with no pods to watch it has no rights and no token", func(t *testing.T) {
		upgrade(t, "config: {kubernetes: null, targets: [{url: '127.0.0.1:8000'}]}")
		b.checkRights(t, namespace, name, "serving")
		if volumes := b.pod(t, namespace, "daemonset/"+name).Spec.Volumes; len(volumes) != 1 {
			t.Errorf("want only the config's volume, got %v", volumes)
		}
	})

	t.Run("the pod's own settings are valid", func(t *testing.T) {
		testbed.Contains(t, upgrade(t, `
image: {repository: example.test/exporter, tag: "1.10"}
imagePullSecrets: [{name: pull}]
hostNetwork: true
hostPID: true
priorityClassName: system-node-critical
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}
podLabels: {team: serving}
podSecurityContext: {fsGroup: 4321}
podAnnotations: {owner: platform}
extraArgs: [--metrics.align-buckets]
extraEnv: [{name: CLUSTER, value: east}]
extraVolumes: [{name: key, secret: {secretName: api-key}}]
extraVolumeMounts: [{name: key, mountPath: /run/key}]`),
			"example.test/exporter:1.10", `"pull"`, `"hostNetwork":true`, `"hostPID":true`, "system-node-critical", `"gpu"`,
			`"team":"serving"`, `"owner":"platform"`, `"fsGroup":4321`, "--metrics.align-buckets", `"east"`, "api-key", "/run/key")
	})

	t.Run("every object has the standard labels, and the user's", func(t *testing.T) { b.helmsStandardValues(t, namespace) })
	t.Run("fixed targets get a single exporter", func(t *testing.T) { b.helmsDeployment(t, namespace) })
	t.Run("the first release upgrades", func(t *testing.T) { b.helmsUpgrade(t, namespace) })
}

func (b manifestBed) helmInstall(t *testing.T, namespace, release, chart, values string, flags ...string) {
	t.Helper()
	_, err := helm(t, values, append([]string{"upgrade", "--install", release, chart, "--namespace", namespace, "--kubeconfig", b.Kubeconfig}, flags...)...)
	testbed.Must(t, err)
}

func (b manifestBed) helmsStandardValues(t *testing.T, namespace string) {
	const values = `
image: {tag: "1.2@sha256:0123"}
fullnameOverride: llm-metrics
commonLabels: {owner: platform, app.kubernetes.io/part-of: serving, app.kubernetes.io/name: ignored}
serviceAccount: {name: watcher, annotations: {role: reader}}
updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
networkPolicy: {enabled: true}
podMonitor:
  enabled: true
  scrapeTimeout: 12s
  scheme: https
  tlsConfig: {serverName: exporter.test}
  relabelings: [{targetLabel: cluster, replacement: east}]
  metricRelabelings: [{action: drop, sourceLabels: [__name__], regex: go_.*}]
prometheusRule: {enabled: true}
dashboards: {enabled: true}`
	b.helmInstall(t, namespace, "standard", chart, values)
	objects, err := helm(t, values, "template", "standard", chart, "--namespace", namespace)
	testbed.Must(t, err)
	// The API server would drop a field that the Operator does not know, so this asks it to be strict.
	_, err = b.TryKubectl(objects, "-n", namespace, "replace", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
	testbed.Must(t, err)
	labelled, err := b.TryKubectl(objects, "-n", namespace, "get", "-f", "-", "-o", "json")
	testbed.Must(t, err)
	installed := decodeAs[metav1.PartialObjectMetadataList](t, labelled).Items
	for _, object := range installed {
		testbed.Contains(t, fmt.Sprint(object.Labels), "name:llm-metrics", "instance:standard", "version:1.2 ", "managed-by:Helm", "component:metrics",
			"part-of:serving", "helm.sh/chart:inference-exporter-", "owner:platform")
	}
	if len(installed) != 13 {
		t.Errorf("want 13 objects, got %d", len(installed))
	}
	get := func(object string) string { return b.Kubectl(t, "-n", namespace, "get", object, "-o", "jsonpath={@}") }
	testbed.Contains(t, get("serviceaccount/watcher"), `"role":"reader"`)
	testbed.Contains(t, get("daemonset/llm-metrics"), `"maxUnavailable":"10%"`, `"serviceAccountName":"watcher"`)
	testbed.Contains(t, get("podmonitor/llm-metrics"), `"scrapeTimeout":"12s"`, `"scheme":"https"`, "exporter.test", `"east"`, "go_.*")
	b.checkRights(t, namespace, "watcher", "default", "pods [] [] [list watch]")

	pod, policy := b.pod(t, namespace, "daemonset/llm-metrics"), decodeAs[networkingv1.NetworkPolicy](t, get("networkpolicy/llm-metrics")).Spec
	if pod.Labels["owner"] != "platform" || !labels.SelectorFromSet(policy.PodSelector.MatchLabels).Matches(labels.Set(pod.Labels)) {
		t.Errorf("the policy selects %v, and the pod has %v", policy.PodSelector, pod.Labels)
	}
	if policy.Ingress[0].Ports[0].Port.IntVal != pod.Spec.Containers[0].Ports[0].ContainerPort || len(policy.Egress) != 1 || policy.Egress[0].Size() > 0 {
		t.Errorf("want the exporter's port open, and all egress, got %v", policy)
	}

	b.helmInstall(t, namespace, "standard", chart, docExample(t, "deployment.md", "tlsConfig"))
	testbed.Contains(t, get("daemonset/standard-inference-exporter"), `{"path":"/-/healthy","port":"exporter","scheme":"HTTPS"}`)

	b.helmInstall(t, namespace, "standard", chart, "serviceAccount: {create: false, name: default}")
	b.checkRights(t, namespace, "default", "serving", "pods [] [] [list watch]")
}

func (b manifestBed) helmsDeployment(t *testing.T, namespace string) {
	const name = "fixed-inference-exporter"
	b.helmInstall(t, namespace, "fixed", chart, docExample(t, "deployment.md", "kind: Deployment")+"metricPrefix: llm_")
	testbed.Contains(t, b.Kubectl(t, "-n", namespace, "get", "deployment", name, "-o", "jsonpath={.spec}"), `"replicas":1`, `"type":"Recreate"`)
	b.checkRights(t, namespace, name, "default")
	pod := b.pod(t, namespace, "deployment/"+name)
	if slices.ContainsFunc(pod.Spec.Tolerations, func(toleration corev1.Toleration) bool { return toleration.Key == "" }) {
		t.Errorf("it would stay on a node that is drained: %v", pod.Spec.Tolerations)
	}
	// Helm keeps a null among the reused values, where it removes it from new ones.
	for _, values := range []string{"{kind: Deployment, config: {kubernetes: {node: null}}}", "{config: {kubernetes: null, targets: [{url: 'localhost:1'}]}}"} {
		b.helmInstall(t, namespace, "nulls", chart, values)
		b.helmInstall(t, namespace, "nulls", chart, "image: {tag: newer}", "--reuse-values")
	}
	exporter := b.run(t, pod, "qwen3-0.example.com:8000", b.engine.String())
	testbed.Eventually(t, time.Minute, func() error { return exporter.Scrape(t).Select("llm_num_requests_running", "model_name=qwen3").Is(3) })
}

// A DaemonSet's selector cannot change, and --reuse-values hides every default that the first chart did not have.
func (b manifestBed) helmsUpgrade(t *testing.T, namespace string) {
	for release, flags := range map[string][]string{"plain": nil, "reused": {"--reuse-values"}} {
		const values = "{podMonitor: {enabled: true}, prometheusRule: {enabled: true}, dashboards: {enabled: true}}"
		name := release + "-inference-exporter"
		b.helmInstall(t, namespace, release, "e2e/testdata/first-chart", values)
		uid := func() string {
			return b.Kubectl(t, "-n", namespace, "get", "daemonset", name, "-o", "jsonpath={.metadata.uid}")
		}
		before := uid()
		b.helmInstall(t, namespace, release, chart, values, flags...)
		if uid() != before {
			t.Errorf("%s: the DaemonSet was replaced", release)
		}
		b.checkRights(t, namespace, name, "default", "pods [] [] [list watch]")
		checkPrometheusRule(t, b.Kubectl(t, "-n", namespace, "get", "prometheusrule", name, "-o", "json"), shippedMixin)
		awaitThreeRunning(t, b.runWithServiceAccount(t, b.pod(t, namespace, "daemonset/"+name)), "pod=qwen-0")
	}
}
