//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os/exec"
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

// helm runs with an image and these values, blind to the user's own settings and clusters.
func helm(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "helm", append(args, "--values=e2e/testdata/image.yaml", "--values=-")...)
	cmd.Dir, cmd.Env, cmd.Stdin = testbed.Root(), []string{"HOME=" + t.TempDir()}, strings.NewReader(values)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), err
}

// renderTemplate returns the objects of one of the chart's templates, for the release "test" in the namespace "monitoring".
func renderTemplate(t *testing.T, values, template string, flags ...string) string {
	t.Helper()
	output, err := helm(t, values, append([]string{"template", "test", chart, "--namespace=monitoring", "--show-only=templates/" + template}, flags...)...)
	testbed.Must(t, err)
	return output
}

// renderOne is renderTemplate for a template with one object.
func renderOne[T any](t *testing.T, values, template string) T {
	t.Helper()
	return decodeAs[T](t, renderTemplate(t, values, template))
}

// commentedValues is values.yaml with its examples turned on.
func commentedValues(t *testing.T) string {
	t.Helper()
	values := regexp.MustCompile(`(?m)^( +)# (\w+:|  )`).ReplaceAllString(shipped(t, chart+"/values.yaml"), "$1$2")
	testbed.Contains(t, values, "\n  gpus:\n    url:", "\n  objectives:\n    -", "\n    namespaces:", "\n  inferenceAlerts:\n")
	return strings.NewReplacer(`repository: ""`, "repository: exporter", `tag: ""`, "tag: v1").Replace(values)
}

func TestHelmRendersConfigsThatTheExporterTakes(t *testing.T) {
	t.Parallel()
	_, err := helm(t, commentedValues(t), "lint", "--strict", chart)
	testbed.Must(t, err)
	for name, c := range map[string]struct{ values, want string }{
		"the defaults":             {"", "node: ${NODE_NAME}"},
		"the examples in values":   {commentedValues(t), "time_to_first_token: 1s"},
		"the example in the docs":  {docExample(t, "deployment.md", "prometheusRule"), "url: ${HOST_IP}:9400"},
		"no pods":                  {"config: {kubernetes: null, targets: [{url: '127.0.0.1:8000', gpus: [0, 1]}]}", "- 0"},
		"fixed targets":            {docExample(t, "deployment.md", "kind: Deployment"), "targets:"},
		"the whole cluster's pods": {"{kind: Deployment, config: {kubernetes: {node: ''}}}", "selector:"},
		"an engine on every node":  {"config: {targets: [{url: '${HOST_IP}:8000'}]}", "url: ${HOST_IP}:8000"},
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
			args := renderOne[appsv1.DaemonSet](t, c.values, "workload.yaml").Spec.Template.Spec.Containers[0].Args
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

func TestHelmsSchemaRefusesMistakes(t *testing.T) {
	t.Parallel()
	for values, place := range map[string]string{
		"podmonitor: {enabled: true}":                                     "podmonitor",
		"image: {tag: 1.10}":                                              "/image/tag",
		"config: {kubernetes: {selecter: a=b}}":                           "selecter",
		"mixin: {inferenceGrafanaURL: grafana.example.com}":               "/mixin/inferenceGrafanaURL",
		"mixin: {inferenceAlerts: {InferenceGPUsIdle: {disabled: true}}}": "disabled",
		"mixin: {inferenceAlerts: {InferenceGPUsIdle: {for: 5}}}":         "/InferenceGPUsIdle/for",
		"mixin: {inferenceExporterSelector: '{job=\"a\"}'}":               "/mixin/inferenceExporterSelector",
		`mixin: {inferenceExporterSelector: 'job="a" env="b"'}`:           "/mixin/inferenceExporterSelector",
		`mixin: {inferenceClientErrorRuntimes: 'my\.engine'}`:             "/mixin/inferenceClientErrorRuntimes",
		"metricPrefix: my-llm":                                            "/metricPrefix",
		"config: {gpus: {url: 'a:1', nvidia_smi: true}}":                  "/config/gpus/nvidia_smi",
		"config: {gpus: {price_per_hour: {H100: $2}}}":                    "/config/gpus/price_per_hour/H100",
		"config: {objectives: [{model: a}]}":                              "time_to_first_token",
		"config: {objectives: [{model: a, inter_token_latency: 100}]}":    "/config/objectives/0/inter_token_latency",
	} {
		output, err := helm(t, values, "template", "test", chart)
		if err == nil || !strings.Contains(output, "schema") || !strings.Contains(output, place) {
			t.Errorf("%s: want the schema to refuse %s, got %.500s", values, place, output)
		}
	}
}

func TestHelmRefusesWhatWouldNotWorkOrCountTwice(t *testing.T) {
	t.Parallel()
	const twice = "count once for each node"
	const fileSD = "config: {file_sd: {files: [/targets/*.yml]}}, extraVolumeMounts: [{name: list, mountPath: /targets/}]"
	for values, reason := range map[string]string{
		"image: {repository: ''}":         "Set image.repository",
		"image: {tag: ''}":                "and image.tag",
		"serviceAccount: {create: false}": "set serviceAccount.name",

		"config: {targets: [{url: 'localhost:1'}, {url: 'qwen.serving:8000'}]}": "config.targets[1] is not on",
		"config: {targets: [{url: 'http://localhost:secret@qwen:8000'}]}":       twice,
		"config: {targets: [{url: 'localhost.example.com:8000'}]}":              twice,
		"extraArgs: [--target, 'localhost=qwen:8000']":                          twice,
		"extraArgs: ['--target=127.0.0.1:1', '--target=10.0.0.7:8000']":         twice,
		"config: {kubernetes: {node: null}}":                                    twice,
		"config: {kubernetes: {node: gpu-1}}":                                   twice,
		"{" + fileSD + ", extraVolumes: [{name: list, configMap: {name: a}}]}":  twice,
		"updateStrategy: {rollingUpdate: {maxSurge: 1}}":                        "two exporters on one node",
		"{kind: Deployment, config: {kubernetes: {selector: app=llm}}}":         `Set config.kubernetes.node to ""`,
		"{kind: Deployment, config: {gpus: {url: '${HOST_IP}:9400'}}}":          "whichever node",
		"config: {targets: [{url: '$(HOST_IP):8000'}]}":                         "use ${HOST_IP}:PORT",
		"config: {kubernetes: {node: '${HOSTNAME}'}}":                           "must be ${NODE_NAME}",
		"kind: Deployment": "would scrape nothing",

		"{extraArgs: [--metrics.prefix=llm_], dashboards: {enabled: true}}":          "Set metricPrefix",
		"{extraArgs: [--metrics.prefix, llm_], prometheusRule: {enabled: true}}":     "Set metricPrefix",
		"{extraArgs: [--no-metrics.align-buckets], prometheusRule: {enabled: true}}": "need aligned buckets",

		"podMonitor: {enabled: true, interval: 1m30s}":                                   "from 1s to 1m",
		"podMonitor: {enabled: true, interval: 1h}":                                      "from 1s to 1m",
		"podMonitor: {enabled: true, interval: ''}":                                      "from 1s to 1m",
		"podMonitor: {enabled: true, scrapeTimeout: 20s}":                                "longer than podMonitor.interval",
		"{podMonitor: {enabled: true, interval: 30s}, mixin: {inferenceFlatWindow: 1m}}": "must hold three scrapes",

		"mixin: {inferenceTargetDownFor: 30s10m}": "must be a duration",
		"mixin: {inferenceStalledFor: 0m}":        "more than 0",
		"mixin: {inferenceTargetUsage: 0}":        "more than 0",
		"{prometheusRule: {enabled: true}, mixin: {inferenceAlertLabels: {namespace: monitoring}}}": "namespace tells alerts apart",
		"mixin: {inferenceStaledFor: 1m}":                                                           "inferenceStaledFor is not a setting",
		"mixin: {inferenceAlignedBuckets: false}":                                                   "which need Jsonnet",
		"mixin: {inferenceMetricPrefix: llm_}":                                                      "Set metricPrefix",
		"mixin: {inferenceStalledFor: 5}":                                                           "must be a duration",
		"mixin: {inferenceQueueWaitSeconds: 30s}":                                                   "must be a number",
		"mixin: {inferenceRestarts: [3]}":                                                           "the form of its default",
		"mixin: {inferenceSLOObjective: 99.9}":                                                      "not a percentage",
		"{prometheusRule: {enabled: true}, mixin: {inferenceAlerts: {GPUsIdle: {enabled: false}}}}": "no alert named GPUsIdle",
	} {
		output, err := helm(t, values, "template", "test", chart)
		if err == nil || !strings.Contains(output, reason) || strings.Contains(output, "secret") {
			t.Errorf("%s: want a refusal with %q, got %.500s", values, reason, output)
		}
	}
	for _, values := range []string{
		"config: {targets: [{url: 'LOCALHOST:1'}, {url: 'https://a:b@127.0.0.2:1/x'}, {url: '[::1]:1'}, {url: 'unix:///run/a.sock'}]}",
		"extraArgs: ['--target=qwen=$(HOST_IP):8000', --target, '[$(HOST_IP)]:8001', '--target=localhost:1/metrics?model=a']",
		"extraArgs: [--metrics.prefix=llm_, --no-metrics.align-buckets, --target.max-running-requests=8]",
		"{" + fileSD + ", extraVolumes: [{name: list, hostPath: {path: /a}}]}",
		"{kind: Deployment, " + fileSD + ", extraVolumes: [{name: list, configMap: {name: a}}]}",
		"mixin: {inferenceGPUIdleFor: 1w, inferenceTargetDownFor: 1h0m}",
		"podMonitor: {enabled: true, interval: 1m, scrapeTimeout: 60s}",
		"updateStrategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}",
	} {
		_, err := helm(t, values, "template", "test", chart)
		testbed.Must(t, err)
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
