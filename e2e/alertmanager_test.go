//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// alertmanager is Debian's, with the example config. Its waits are seconds, and its receivers are here.
type alertmanager struct {
	address string

	mu sync.Mutex
	// sent has an entry for each notification: the receiver, and the names of its firing alerts.
	sent []string
}

const (
	alertmanagerConfig = "deploy/alertmanager/alertmanager.yml"
	// longestSilence is how long a notification can be on its way, with the waits of these tests.
	longestSilence = 4 * time.Second
)

func startAlertmanager(t *testing.T) *alertmanager {
	t.Helper()
	a := &alertmanager{address: testbed.FreeAddress(t)}
	receivers := httptest.NewServer(a)
	t.Cleanup(receivers.Close)
	config := strings.NewReplacer("https://hooks.example.com", receivers.URL, "\nroute:\n", "\nroute:\n  group_interval: 1s\n").Replace(shipped(t, alertmanagerConfig))
	config = regexp.MustCompile(`group_wait: \w+`).ReplaceAllString(config, "group_wait: 2s")
	dir := t.TempDir()
	testbed.Start(t, exec.Command("prometheus-alertmanager", "--config.file", testbed.WriteFile(t, dir, "alertmanager.yml", config),
		"--storage.path", dir, "--web.listen-address", a.address, "--cluster.listen-address="))
	testbed.Eventually(t, time.Minute, func() error {
		_, err := testbed.Get("http://" + a.address + "/api/v2/alerts")
		return err
	})
	return a
}

func (a *alertmanager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var notification struct {
		Receiver string
		Alerts   []struct {
			Status string
			Labels model.LabelSet
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var names []string
	for _, alert := range notification.Alerts {
		if alert.Status == "firing" {
			names = append(names, strings.TrimPrefix(string(alert.Labels["alertname"]), "Inference")+"/"+string(alert.Labels["model_name"]))
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.Sort(names); names != nil {
		a.sent = append(a.sent, notification.Receiver+": "+strings.Join(slices.Compact(names), " "))
	}
}

// awaitOnly waits for these notifications, and then for long enough that one more would have come.
func (a *alertmanager) awaitOnly(t *testing.T, want ...string) {
	t.Helper()
	check := func() error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if !slices.Equal(slices.Sorted(slices.Values(a.sent)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("sent %q, want %q", a.sent, want)
		}
		return nil
	}
	testbed.Eventually(t, time.Minute, check)
	time.Sleep(longestSilence)
	testbed.Must(t, check())
}

// awaitInhibited waits until Alertmanager has an alert, and holds it back.
func (a *alertmanager) awaitInhibited(t *testing.T, name string) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		alerts, err := testbed.Get("http://" + a.address + "/api/v2/alerts?active=false")
		if err == nil && !strings.Contains(alerts, `"alertname":"`+name+`"`) {
			err = fmt.Errorf("%s is not among the inhibited alerts: %s", name, alerts)
		}
		return err
	})
}

func TestAGPUFaultWithItsStallAndOutageGivesOnePage(t *testing.T) {
	t.Parallel()
	const working = `vllm:num_requests_running{model_name=%[1]q} 3
vllm:num_requests_waiting{model_name=%[1]q} 0
vllm:generation_tokens_total{model_name=%[1]q} %[2]d
vllm:prompt_tokens_total{model_name=%[1]q} %[2]d
`
	generate := func(modelName string) *testbed.Engine {
		engine := testbed.StartEngine(t, "", "0.18.0")
		engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, working, modelName, time.Now().UnixMilli())
		})
		return engine
	}
	chat, other := generate("chat"), generate("other")
	const gpuPage = `DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a",Hostname="node"} 90
DCGM_FI_DEV_FB_USED{gpu="0",UUID="GPU-a",Hostname="node"} 72000
DCGM_FI_DEV_ROW_REMAP_FAILURE{gpu="0",UUID="GPU-a",Hostname="node"} %d
`
	gpus := testbed.StartEngine(t, fmt.Sprintf(gpuPage, 0), "")
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml",
		fmt.Sprintf("{gpus: {url: %q}, targets: [{url: %q, gpus: [0]}, {url: %q, labels: {model_name: other}}]}", gpus.URL, chat.URL, other.URL)))

	rules := renderMixin(t, `{
		grafanaDashboards:: {},
		_config+:: {
			inferenceFlatWindow: '4s', inferenceStalledFor: '4s', inferenceTargetDownFor: '6s',
			inferenceAlerts: {InferenceGPUFault: {'for': '1s'}, InferenceTargetDown: {'for': '10s'}},
		},
	}`)
	receivers := startAlertmanager(t)
	prometheus := testbed.StartPrometheus3(t, fmt.Sprintf("rule_files: [%q]\nalerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}",
		rules+"/*.yml", receivers.address)+testbed.ScrapeConfig(exporter.Address, "/metrics"))
	prometheus.Await(t, "sum(deployment:inference_up:bool)", 2)

	gpus.Serve("/metrics", fmt.Sprintf(gpuPage, 1))
	chat.Serve("/metrics", fmt.Sprintf(working, "chat", time.Now().UnixMilli()))
	receivers.awaitInhibited(t, "InferenceEngineStalled")
	chat.Close()
	receivers.awaitInhibited(t, "InferenceModelDown")
	receivers.awaitInhibited(t, "InferenceTargetDown")
	receivers.awaitOnly(t, "pager: GPUFault/chat")

	// Another model's outage is news, and so is one that outlasts its cause.
	other.Close()
	gpus.Serve("/metrics", fmt.Sprintf(gpuPage, 0))
	receivers.awaitOnly(t, "pager: GPUFault/chat", "pager: ModelDown/other", "pager: ModelDown/chat", "tickets: TargetDown/")
}

func TestOneCauseGivesOnePage(t *testing.T) {
	t.Parallel()
	severities := map[string]model.LabelValue{}
	for _, rule := range shippedAlerts(t) {
		severities[rule.Alert] = rule.Labels["severity"]
	}
	runIn(t, testbed.Root(), "amtool", "check-config", alertmanagerConfig)

	receivers := startAlertmanager(t)
	fire := func(lines string) {
		var alerts []model.Alert
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			fields := strings.Fields(line)
			name := "Inference" + fields[0]
			if severities[name] == "" {
				t.Fatalf("the mixin has no %s", name)
			}
			labels := model.LabelSet{"alertname": model.LabelValue(name), "severity": severities[name]}
			for _, pair := range fields[1:] {
				label, value, _ := strings.Cut(pair, "=")
				labels[model.LabelName(label)] = model.LabelValue(value)
			}
			alerts = append(alerts, model.Alert{Labels: labels, StartsAt: time.Now(), EndsAt: time.Now().Add(time.Hour)})
		}
		body, err := json.Marshal(alerts)
		testbed.Must(t, err)
		reply, err := http.Post("http://"+receivers.address+"/api/v2/alerts", "application/json", bytes.NewReader(body))
		testbed.Must(t, err)
		testbed.Must(t, reply.Body.Close())
	}

	// Each model has a trouble of its own.
	fire(`
		GPUFault model_name=a host=h gpu_id=0
		GPUFault model_name=b host=h gpu_id=0
		EngineStalled model_name=c engine=0
		EngineStalled model_name=c engine=1
		ModelFailing model_name=d
		ModelCrashLooping model_name=e
		LatencySLOFastBurn model_name=f
		LatencySLOFastBurn model_name=g
		ExporterAbsent prometheus=x
		ExporterDown prometheus=x cluster=east
		ModelDown prometheus=x cluster=east model_name=h
		GPUFault host=other instance=other model_instance_name=several gpu_id=1`)
	causes := []string{
		"pager: GPUFault/a GPUFault/b", "pager: EngineStalled/c", "pager: ModelFailing/d", "pager: ModelCrashLooping/e",
		"pager: LatencySLOFastBurn/f", "pager: LatencySLOFastBurn/g", "pager: ExporterAbsent/", "pager: GPUFault/",
	}
	receivers.awaitOnly(t, causes...)

	// Their effects follow. Only the last five lines are news.
	fire(`
		GPUMissing model_name=a host=h gpu_id=0
		ModelDown model_name=b
		ModelFailing model_name=c
		QueueDeep model_name=c
		ModelCrashLooping model_name=d
		LatencySLOFastBurn model_name=d
		ModelDown model_name=e
		LatencySLOSlowBurn model_name=f
		EngineStalled model_name=j instance=other model_instance_name=several
		QueueSlow model_name=a severity=critical
		EngineStalled instance=elsewhere model_instance_name=unnamed
		ModelDown model_name=g
		ModelDown model_name=a namespace=other
		QueueDeep model_name=i
		GPUSourceDown instance=elsewhere`)
	receivers.awaitOnly(t, append(causes, "pager: EngineStalled/", "pager: ModelDown/g", "pager: ModelDown/a", "tickets: QueueDeep/i", "tickets: GPUSourceDown/")...)
}
