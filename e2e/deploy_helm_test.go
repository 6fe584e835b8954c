//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const chart = "deploy/helm/inference-exporter"

// helm runs with values on its input, blind to the user's own settings and clusters.
func helm(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "helm", append(args, "--values=-")...)
	cmd.Dir, cmd.Env, cmd.Stdin = testbed.Root(), []string{"HOME=" + t.TempDir()}, strings.NewReader(values)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), err
}

// renderOne returns the only object of one of the chart's templates.
func renderOne[T any](t *testing.T, values, template string) T {
	t.Helper()
	output, err := helm(t, values, "template", "test", chart, "--show-only", "templates/"+template)
	testbed.Must(t, err)
	return decodeAs[T](t, output)
}

// commentedValues is values.yaml with its examples turned on.
func commentedValues(t *testing.T) string {
	t.Helper()
	values := regexp.MustCompile(`(?m)^( +)# (\w+:|  )`).ReplaceAllString(shipped(t, chart+"/values.yaml"), "$1$2")
	testbed.Contains(t, values, "\n  gpus:\n    url:", "\n  objectives:\n    -", "\n    namespaces:")
	return values
}

func TestHelmRendersConfigsThatTheExporterTakes(t *testing.T) {
	t.Parallel()
	runIn(t, testbed.Root(), "helm", "lint", "--strict", chart)
	for name, c := range map[string]struct{ values, want string }{
		"the defaults":            {"", "node: ${NODE_NAME}"},
		"the examples in values":  {commentedValues(t), "time_to_first_token: 1s"},
		"the example in the docs": {docExample(t, "deployment.md", "podMonitor"), "url: ${HOST_IP}:9400"},
		"no pods":                 {"config: {kubernetes: null, targets: [{url: '127.0.0.1:8000', gpus: [0, 1]}]}", "- 0"},
		// Helm holds every number as a float.
		"large numbers": {"config: {scrape: {max_samples: 2000000, max_body_size: 67108864}}", "max_samples: 2000000"},
		"prices, the longest pattern first": {`config: {gpus: {url: "a:1", price_per_hour: {"*": 1, "*H100*": 2.5, "*H100 NVL*": 3}}}`,
			`"*H100 NVL*": 3` + "\n    " + `"*H100*": 2.5` + "\n    " + `"*": 1`},
		"odd text": {`config: {labels: {team: "a: {{ b }}\n# c", rack: "007"}}`, `rack: "007"`},
		"mappings": {fmt.Sprintf("mappings: %q", docExample(t, "mappings.md", "runtimes:")), "selector:"},
	} {
		t.Run(name, func(t *testing.T) {
			files, dir := renderOne[corev1.ConfigMap](t, c.values, "configmap.yaml").Data, t.TempDir()
			testbed.Contains(t, files["config.yml"], c.want)
			for file, content := range files {
				testbed.WriteFile(t, dir, file, content)
			}
			check := exec.Command(testbed.Binary(t), "--config.check")
			check.Env = []string{"NODE_NAME=gpu-1", "HOST_IP=127.0.0.1"}
			args := renderOne[appsv1.DaemonSet](t, c.values, "daemonset.yaml").Spec.Template.Spec.Containers[0].Args
			for _, arg := range args {
				check.Args = append(check.Args, strings.ReplaceAll(arg, "/etc/inference_exporter", dir))
			}
			if len(args) != len(files) {
				t.Errorf("the arguments %v do not name each of %v", args, slices.Collect(maps.Keys(files)))
			}
			if output, err := check.CombinedOutput(); err != nil {
				t.Errorf("--config.check: %v\n%s\n%s", err, output, files["config.yml"])
			}
		})
	}
}

func TestHelmRefusesMistakes(t *testing.T) {
	t.Parallel()
	for values, place := range map[string]string{
		"podmonitor: {enabled: true}":                                  "podmonitor",
		"image: {tag: 1.10}":                                           "/image/tag",
		"config: {kubernetes: {selecter: a=b}}":                        "selecter",
		"config: {kubernetes: {node: null}}":                           "node",
		"config: {gpus: {url: 'a:1', nvidia_smi: true}}":               "/config/gpus/nvidia_smi",
		"config: {gpus: {price_per_hour: {H100: $2}}}":                 "/config/gpus/price_per_hour/H100",
		"config: {objectives: [{model: a}]}":                           "time_to_first_token",
		"config: {objectives: [{model: a, inter_token_latency: 100}]}": "/config/objectives/0/inter_token_latency",
	} {
		output, err := helm(t, values, "template", "test", chart)
		if err == nil || !strings.Contains(output, "schema") || !strings.Contains(output, place) {
			t.Errorf("%s: want the schema to refuse %s, got %.500s", values, place, output)
		}
	}
}

type jsonSchema struct {
	Properties  map[string]jsonSchema
	Items       *jsonSchema
	Definitions map[string]jsonSchema
}

// keysMissingFrom lists the keys of a part of the config file that a schema does not admit.
func keysMissingFrom(schema jsonSchema, section reflect.Type, path string) (missing []string) {
	switch {
	case section.Kind() == reflect.Pointer:
		return keysMissingFrom(schema, section.Elem(), path)
	case section.Kind() == reflect.Slice && schema.Items != nil:
		return keysMissingFrom(*schema.Items, section.Elem(), path)
	case section.Kind() != reflect.Struct || schema.Properties == nil:
		return nil
	}
	for field := range section.Fields() {
		key := field.Tag.Get("yaml")
		if property, admitted := schema.Properties[key]; admitted {
			missing = append(missing, keysMissingFrom(property, field.Type, path+key+".")...)
		} else if key != "" && key != "-" {
			missing = append(missing, path+key)
		}
	}
	return missing
}

func TestHelmSchemaAdmitsTheConfigFilesKeys(t *testing.T) {
	t.Parallel()
	schema := decodeAs[jsonSchema](t, shipped(t, chart+"/values.schema.json")).Definitions["config"]
	// These two belong beside a GPUStack worker, where the chart does not run.
	if got, want := keysMissingFrom(schema, reflect.TypeFor[config.Config](), ""), []string{"gpustack", "cleanup"}; !slices.Equal(got, want) {
		t.Errorf("%s/values.schema.json lacks %v, and should lack only %v", chart, got, want)
	}
}

// The Operator is not installed, so these take any fields.
const operatorResource = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func (b manifestBed) helmChart(t *testing.T) {
	const namespace, name = "monitoring", "metrics-inference-exporter"
	b.CreateNamespace(t, namespace)
	b.Kubectl(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	b.CreateNamespace(t, "serving")
	b.runEngine(t, "serving", "qwen-0", "gpu-1")
	upgrade := func(t *testing.T, values string) (podTemplate string) {
		t.Helper()
		_, err := helm(t, values, "upgrade", "--install", "metrics", chart, "--namespace", namespace, "--kubeconfig", b.Kubeconfig)
		testbed.Must(t, err)
		return b.Kubectl(t, "-n", namespace, "get", "daemonset", name, "-o", "jsonpath={.spec.template}")
	}

	first := upgrade(t, "")
	b.checkRights(t, namespace, name, "default", "pods [] [] [list watch]")

	t.Run("the optional objects hold the mixin, and leave the pods alone", func(t *testing.T) {
		for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
			b.Apply(t, fmt.Sprintf(operatorResource, kind, strings.ToLower(kind)))
		}
		b.Kubectl(t, "wait", "--for=condition=Established", "--timeout=1m", "customresourcedefinitions", "--all")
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
		checkPrometheusRule(t, get("prometheusrules"))
		checkDashboards(t, b.Kubectl(t, "-n", "default", "get", "configmaps", "--selector=grafana_dashboard=1", "-o", "json"))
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
podAnnotations: {owner: platform}
extraArgs: [--metrics.align-buckets]
extraEnv: [{name: CLUSTER, value: east}]
extraVolumes: [{name: key, secret: {secretName: api-key}}]
extraVolumeMounts: [{name: key, mountPath: /run/key}]`),
			"example.test/exporter:1.10", `"pull"`, `"hostNetwork":true`, `"hostPID":true`, "system-node-critical", `"gpu"`,
			`"team":"serving"`, `"owner":"platform"`, "--metrics.align-buckets", `"east"`, "api-key", "/run/key")
	})
}

type ruleFile struct{ Groups []json.RawMessage }

func checkPrometheusRule(t *testing.T, manifest string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(testbed.Root(), "mixin/generated/*.yml"))
	testbed.Must(t, err)
	var want []json.RawMessage
	for _, file := range files {
		want = append(want, decodeAs[ruleFile](t, testbed.ReadFile(t, file)).Groups...)
	}
	if got := decodeAs[struct{ Spec ruleFile }](t, manifest).Spec.Groups; len(got) == 0 || !reflect.DeepEqual(got, want) {
		t.Error("the PrometheusRule's groups are not the mixin's; run make generate")
	}
}

func checkDashboards(t *testing.T, configMaps string) {
	t.Helper()
	got := map[string]string{}
	for _, configMap := range decodeAs[corev1.ConfigMapList](t, configMaps).Items {
		maps.Copy(got, configMap.Data)
	}
	files, err := filepath.Glob(filepath.Join(testbed.Root(), "mixin/generated/dashboards/*.json"))
	testbed.Must(t, err)
	if len(got) == 0 || len(got) != len(files) {
		t.Errorf("the ConfigMaps hold %d dashboards, and the mixin has %d", len(got), len(files))
	}
	for _, file := range files {
		if strings.TrimSpace(got[filepath.Base(file)]) != strings.TrimSpace(testbed.ReadFile(t, file)) {
			t.Errorf("no ConfigMap holds the mixin's %s; run make generate", filepath.Base(file))
		}
	}
}
