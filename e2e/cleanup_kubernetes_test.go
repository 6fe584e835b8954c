//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const workerNamespace = "gpustack-system"

type cleanupKubernetes struct {
	*testbed.Kubernetes
	kubeconfig string
}

func (k cleanupKubernetes) section() string {
	return fmt.Sprintf(`kubernetes: {namespace: %s, node: "${CLEANED_NODE}", kubeconfig: %q}`, workerNamespace, k.kubeconfig)
}

func workloadMetadata(namespace, name, workload, workloadType string) string {
	labels := ""
	if workload != "" {
		labels = "runtime.gpustack.ai/workload: " + workload
	}
	if workloadType != "" {
		labels += ", type: " + workloadType
	}
	return fmt.Sprintf("metadata: {namespace: %s, name: %s, labels: {%s}}\n", namespace, name, labels)
}

func workloadPod(metadata, node string) string {
	return "---\napiVersion: v1\nkind: Pod\n" + metadata +
		fmt.Sprintf("spec: {nodeName: %q, containers: [{name: default, image: engine}]}\n", node)
}

func workloadServiceAndConfigMap(name, workload, workloadType string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\n" + workloadMetadata(workerNamespace, name+"-0-0", workload, workloadType) +
		"---\napiVersion: v1\nkind: Service\n" + workloadMetadata(workerNamespace, name, workload, workloadType) +
		"spec: {ports: [{port: 80}]}\n"
}

func (k cleanupKubernetes) start(t *testing.T, name, workloadType string, ended bool) {
	metadata := workloadMetadata(workerNamespace, name, name, workloadType)
	k.Apply(t, workloadServiceAndConfigMap(name, name, workloadType)+workloadPod(metadata, "worker-1"))
	if ended {
		k.SetPodStatus(t, workerNamespace, name, `{"phase":"Succeeded","hostIP":"127.0.0.1"}`)
	} else {
		k.RunPod(t, workerNamespace, name, "127.0.0.2")
	}
}

// objects leaves out terminating pods, which no kubelet is here to finish.
func (k cleanupKubernetes) objects(t *testing.T) []string {
	return slices.Sorted(strings.FieldsSeq(k.Kubectl(t, "get", "pods,services,configmaps", "--all-namespaces", "-o",
		`go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.namespace}}/{{.kind}}/{{.metadata.name}} {{end}}{{end}}`)))
}

func TestCleanupOnKubernetes(t *testing.T) {
	t.Parallel()
	k := cleanupKubernetes{Kubernetes: testbed.StartKubernetes(t)}
	k.CreateNamespace(t, workerNamespace)

	// The exporter gets just the rights that the manual lists.
	k.Apply(t, docExample(t, "cleanup.md", "kind: RoleBinding"))
	k.Kubectl(t, "-n", workerNamespace, "create", "serviceaccount", "inference-exporter")
	k.kubeconfig = k.KubeconfigFor(t, workerNamespace, "inference-exporter")

	const twinsHash = "gpustack-1cf545e13b58319a" // The other name that GPUStack may give to doomed-twin.
	in := func(name, workload string) string { return workloadMetadata(workerNamespace, name, workload, "") }
	k.Apply(t, workloadPod(in("unlabelled", ""), "worker-1")+workloadServiceAndConfigMap("unlabelled", "", "")+
		workloadPod(workloadMetadata("default", "other-namespace", "other-namespace", ""), "worker-1")+
		workloadPod(in("unscheduled", "unscheduled"), "")+
		// Another node's instance, whose pod is yet to come.
		workloadServiceAndConfigMap("wide", "wide", "")+
		workloadServiceAndConfigMap("doomed-leftover", "doomed-leftover", "")+
		// A user's copies of a workload that is gone.
		workloadPod(in("my-finetune", "trained"), "worker-1")+workloadServiceAndConfigMap("my-api", "served", "")+
		// This node's pod goes, but another node's still uses the name.
		workloadPod(in("doomed-twin", "doomed-twin"), "worker-1")+workloadPod(in(twinsHash, "doomed-twin"), "far")+
		workloadServiceAndConfigMap(twinsHash, "doomed-twin", ""))

	runCleanupTrial(t, k, gpustacktest.Start(t, gpustacktest.V22), 2, "my-finetune", "my-api", "my-api-0-0")
}
