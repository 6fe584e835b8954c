//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// docExample returns the code block that holds a text, from a page in docs.
func docExample(t *testing.T, page, holding string) string {
	t.Helper()
	doc := testbed.ReadFile(t, testbed.Root(), "docs", page)
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(doc, -1) {
		if strings.Contains(block[1], holding) {
			return block[1]
		}
	}
	t.Fatalf("docs/%s has no example with %q", page, holding)
	return ""
}

// enginePod describes a pod with an engine behind its IP. PORT in its annotations and ports stands for the engine's.
type enginePod struct {
	namespace, name, app, node string
	annotations, ports         string
	path                       string
	// mark is the last byte of its IP, and its count of running requests.
	mark int
}

func (p enginePod) create(t *testing.T, cluster *testbed.Kubernetes) (run func()) {
	t.Helper()
	ip, port, err := net.SplitHostPort(testbed.ServeOn(t, fmt.Sprint("127.0.0.", p.mark), testbed.MarkedEngine(p.path, p.mark)))
	testbed.Must(t, err)
	cluster.Apply(t, strings.ReplaceAll(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {namespace: %s, name: %s, labels: {app: %s}, annotations: {%s}}
spec: {nodeName: %s, containers: [{name: engine, image: none, ports: [%s]}]}
`, p.namespace, p.name, p.app, p.annotations, p.node, p.ports), "PORT", port))
	return func() { cluster.RunPod(t, p.namespace, p.name, ip) }
}

func TestKubernetesDiscovery(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartKubernetes(t)
	for _, namespace := range []string{"monitoring", "serving", "staging"} {
		cluster.CreateNamespace(t, namespace)
	}
	cluster.Apply(t, docExample(t, "discovery.md", "kind: ClusterRoleBinding"))
	start := func(t *testing.T, kubeconfig, settings string) *testbed.Exporter {
		cmd := exec.Command(testbed.Binary(t), "--log.level=debug", "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml",
			fmt.Sprintf("kubernetes: {selector: app=llm, kubeconfig: %q, %s}", kubeconfig, settings)))
		cmd.Env = append(os.Environ(), "NODE_NAME=gpu-1")
		return testbed.StartExporterCommand(t, cmd)
	}
	remove := func(t *testing.T, namespace, name string, flags ...string) {
		cluster.Kubectl(t, append([]string{"-n", namespace, "delete", "pod", name, "--wait=false"}, flags...)...)
	}
	const onlyPort, running = "{containerPort: PORT}", "gpustack:num_requests_running"
	kubeconfig := cluster.KubeconfigFor(t, "monitoring", "inference-exporter")
	enginePod{"serving", "early", "llm", "gpu-1", "", onlyPort, "/metrics", 2}.create(t, cluster)()
	exporter := start(t, kubeconfig, `node: "${NODE_NAME}"`)

	t.Run("pods appear", func(t *testing.T) {
		testbed.Must(t, exporter.AwaitTargets(t, "serving/early").Select(running, "namespace=serving", "pod=early").Is(2))
	})
	enginePod{"serving", "elsewhere", "llm", "gpu-2", "", onlyPort, "/metrics", 3}.create(t, cluster)()
	enginePod{"serving", "database", "db", "gpu-1", "", onlyPort, "/metrics", 4}.create(t, cluster)()
	enginePod{"serving", "unclear", "llm", "gpu-1", "", "{containerPort: 1}," + onlyPort, "/metrics", 5}.create(t, cluster)()
	enginePod{"staging", "theirs", "llm", "gpu-1", `prometheus.io/port: "PORT", prometheus.io/path: /p`, "", "/p", 6}.create(t, cluster)()
	runOurs := enginePod{
		"serving", "ours", "llm", "gpu-1",
		`inference-exporter/port: api, inference-exporter/path: /o, inference-exporter/model: qwen3, ` +
			`inference-exporter/runtime: vllm, prometheus.io/port: "1"`,
		"{containerPort: 1}, {name: api, containerPort: PORT}", "/o", 7,
	}.create(t, cluster)

	t.Run("only running pods of the node and selector, by their annotations", func(t *testing.T) {
		exporter.AwaitText(t, "/api/v1/status", "phase is Pending")
		exporter.AwaitText(t, "/api/v1/status", "the pod declares the ports")
		testbed.Must(t, exporter.AwaitTargets(t, "serving/early", "staging/theirs").Select(running, "pod=theirs").Is(6))
		runOurs()
		page := exporter.AwaitTargets(t, "serving/early", "serving/ours", "staging/theirs")
		testbed.Must(t, page.Select(running, "pod=ours", "model_name=qwen3", "runtime=vLLM").Is(7))
		testbed.Must(t, page.Select("inference_exporter_target_info", "discovery=kubernetes").Count(3))
		testbed.Must(t, page.Select("inference_exporter_discovery_skipped", "discovery=kubernetes", "reason=invalid").Is(1))
	})

	t.Run("a RoleBinding is enough for its namespace, and missing rights are named", func(t *testing.T) {
		cluster.Kubectl(t, "-n", "staging", "create", "rolebinding", "exporter",
			"--clusterrole=inference-exporter", "--serviceaccount=staging:default")
		narrow := start(t, cluster.KubeconfigFor(t, "staging", "default"), "namespaces: [staging, serving]")
		narrow.AwaitTargets(t, "staging/theirs")
		narrow.AwaitText(t, "/api/v1/status", "grant list and watch on pods in namespace serving")
	})

	t.Run("the key goes only to the listed namespaces", func(t *testing.T) {
		engine := &testbed.KeyedEngine{Key: engineKey}
		_, port, err := net.SplitHostPort(testbed.ServeOn(t, "127.0.0.20", engine))
		testbed.Must(t, err)
		cluster.CreateNamespace(t, "guests")
		cluster.Apply(t, `{apiVersion: v1, kind: Pod, metadata: {namespace: guests, name: keyed, labels: {app: llm}},
  spec: {nodeName: gpu-9, containers: [{name: engine, image: none, ports: [{containerPort: `+port+`}]}]}}`)
		cluster.RunPod(t, "guests", "keyed", "127.0.0.20")
		defer remove(t, "guests", "keyed", "--grace-period=0", "--force")
		const settings = "node: gpu-9, engine_http_client: {authorization: {credentials: " + engineKey + "}}"

		anywhere := start(t, kubeconfig, settings)
		awaitHealth(t, anywhere, "guests/keyed", 0, 0)
		testbed.Contains(t, anywhere.Get(t, "/api/v1/status"), "401", "add that namespace to kubernetes.namespaces")
		testbed.Must(t, engine.NeverGotTheKey())
		awaitHealth(t, start(t, kubeconfig, settings+", namespaces: [guests]"), "guests/keyed", 1, 0)
	})

	t.Run("a native sidecar's port, the pod's labels and its role", func(t *testing.T) {
		_, port, err := net.SplitHostPort(testbed.ServeOn(t, "127.0.0.10", testbed.MarkedEngine("/metrics", 10)))
		testbed.Must(t, err)
		cluster.Apply(t, `
apiVersion: v1
kind: Pod
metadata:
  namespace: serving
  name: sidecar
  labels: {app: llm, example.com/team: search}
  annotations: {inference-exporter/role: prefill, inference-exporter/runtime: vlm}
spec:
  nodeName: gpu-3
  containers: [{name: router, image: none}]
  initContainers:
    - {name: engine, image: none, restartPolicy: Always, ports: [{containerPort: 1}, {name: metrics, containerPort: `+port+`}]}
`)
		cluster.RunPod(t, "serving", "sidecar", "127.0.0.10")
		onItsNode := start(t, kubeconfig, "node: gpu-3, pod_labels: {example.com/team: team}")
		testbed.Must(t, onItsNode.AwaitTargets(t, "serving/sidecar").Select(running, "team=search", "engine_role=prefill").Is(10))
		onItsNode.AwaitText(t, "/api/v1/status", "unknown runtime")
	})

	t.Run("TLS and plain engines among sidecars", func(t *testing.T) {
		certificate, key := selfSigned(t, "127.0.0.30")
		secure := testbed.StartLlamaProcess(t, "llama-server", "--host", "127.0.0.30", "--port", "28443", "--ssl-cert-file", certificate, "--ssl-key-file", key)
		defer secure.Stop()
		_, port, err := net.SplitHostPort(testbed.ServeOn(t, "127.0.0.31", testbed.MarkedEngine("/metrics", 31)))
		testbed.Must(t, err)
		for name, pod := range map[string]struct{ ip, script string }{
			"secure": {"127.0.0.30", `eval \"exec llama-server --port 28443 --ssl-cert-file tls.crt\"`},
			"plain":  {"127.0.0.31", "PORT=" + port + "; vllm serve m --port $PORT"},
		} {
			cluster.Apply(t, `{apiVersion: v1, kind: Pod, metadata: {namespace: serving, name: `+name+`, labels: {app: llm, llm-d.ai/role: decode}},
  spec: {nodeName: gpu-5, containers: [{name: proxy, image: none, ports: [{name: http, containerPort: 1}]},
    {name: engine, image: none, command: [bash, -c, "`+pod.script+`"]}]}}`)
			cluster.RunPod(t, "serving", name, pod.ip)
			defer remove(t, "serving", name, "--grace-period=0", "--force")
		}
		withCA := start(t, kubeconfig, "node: gpu-5, engine_http_client: {tls_config: {ca_file: "+certificate+"}}")
		testbed.Eventually(t, time.Minute, func() error { return withCA.Scrape(t).Select(running, "engine_role=decode").Count(2) })
		withoutCA := start(t, kubeconfig, "node: gpu-5")
		testbed.Eventually(t, time.Minute, func() error { return withoutCA.Scrape(t).Select(unreadableFamily, named("serving/secure")).Is(1) })
	})

	t.Run("pods leave", func(t *testing.T) {
		remove(t, "serving", "early") // It drains until a kubelet says that it is gone.
		cluster.Kubectl(t, "-n", "staging", "label", "pod", "theirs", "app-")
		cluster.SetPodStatus(t, "serving", "ours", `{"phase": "Failed"}`)
		exporter.AwaitText(t, "/api/v1/status", "phase is Failed")
		exporter.AwaitTargets(t, "serving/early", "serving/ours")
		remove(t, "serving", "early", "--force", "--grace-period=0")
		remove(t, "serving", "ours", "--force", "--grace-period=0")
		exporter.AwaitTargets(t)
	})

	own := func(t *testing.T, name string) float64 {
		return exporter.Scrape(t).Select("inference_exporter_discovery_"+name, "discovery=kubernetes").Sum()
	}
	enginePod{"serving", "survivor", "llm", "gpu-1", "", onlyPort, "/metrics", 8}.create(t, cluster)()
	t.Run("a quiet watch is confirmed", func(t *testing.T) {
		exporter.AwaitTargets(t, "serving/survivor")
		quietSince := time.Now()
		testbed.Eventually(t, 2*time.Minute, func() error {
			if quiet, age := time.Since(quietSince).Seconds(), own(t, "age_seconds"); age > quiet-1 {
				return fmt.Errorf("the age is %v after %v quiet seconds", age, quiet)
			}
			return nil
		})
		if failures := own(t, "failures_total"); failures != 0 {
			t.Errorf("%v failures", failures)
		}
	})

	outage := func(report string, since time.Time) func(*testing.T) {
		return func(t *testing.T) {
			exporter.AwaitText(t, "/api/v1/status", report)
			if away, age := time.Since(since).Seconds(), own(t, "age_seconds"); age < away-1 || own(t, "failures_total") == 0 {
				t.Errorf("the age is %v after %v seconds without the server, or no failure is counted", age, away)
			}
			testbed.Must(t, exporter.Scrape(t).Select(running, "pod=survivor").Is(8))
		}
	}
	cluster.SignalAPIServer(syscall.SIGSTOP)
	frozen := time.Now()
	t.Run("targets outlive a frozen API server, and age", outage("does not answer", frozen))
	cluster.StopAPIServer()
	t.Run("targets outlive a dead API server, and age", outage("connection refused", frozen))

	cluster.StartAPIServer(t)
	t.Run("changes are followed after its restart", func(t *testing.T) {
		remove(t, "serving", "survivor", "--force", "--grace-period=0")
		enginePod{"serving", "late", "llm", "gpu-1", "", onlyPort, "/metrics", 9}.create(t, cluster)()
		testbed.Must(t, exporter.AwaitTargets(t, "serving/late").Select(running).Is(9))
		exporter.MustHide(t, regexp.MustCompile(`token: "(.+)"`).FindStringSubmatch(testbed.ReadFile(t, kubeconfig))[1])
	})
}

func TestKubernetesConfigForAPodOutsideACluster(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("NODE_NAME", "")
	config := testbed.WriteFile(t, t.TempDir(), "config.yml", docExample(t, "discovery.md", "selector:"))
	if result := testbed.Run(t, "", "--config.check", "--config.file", config); result.Code != 0 {
		t.Errorf("the check failed: %+v", result)
	}

	t.Setenv("NODE_NAME", "gpu-1")
	exporter := testbed.StartExporter(t, "--config.file", config,
		"--target", "static="+testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1)))
	exporter.AwaitText(t, "/api/v1/status", "not running in a Kubernetes pod")
	exporter.AwaitTargets(t, "static")
}
