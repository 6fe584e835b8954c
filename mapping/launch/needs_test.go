package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

func TestAFlagIsSaidToLackOnlyWhereThatIsCertain(t *testing.T) {
	reader := builtinWith(t, "{}").Launches()
	for script, want := range map[string]string{
		"vllm serve m": "{--enable-server-load-tracking false true}",
		"vllm serve m --enable_server_load_tracking":                      "{--enable-server-load-tracking true false}",
		"vllm serve m $(cat flags)":                                       "{--enable-server-load-tracking false false}",
		"vllm serve m --config unreadable.yaml":                           "{--enable-server-load-tracking false false}",
		"sglang serve --enable-metrics-for-all":                           "{--enable-metrics false true}",
		"LLAMA_ARG_ENDPOINT_METRICS=1 llama-server":                       "{--metrics true false}",
		"LLAMA_ARG_ENDPOINT_METRICS=0 llama-server":                       "{--metrics false true}",
		"if [ -e x ]; then llama-server --metrics; else llama-server; fi": "{--metrics false false}",
	} {
		l := reader.OfContainer(launch.Container{Command: launch.Command{Args: []string{"sh", "-c", script}}})[0]
		need := l.Runtime.Need(launch.EnablesMetrics, l.Flags)
		if need.Name == "" {
			need = l.Runtime.Need(launch.EnablesIdleLoad, l.Flags)
		}
		if got := fmt.Sprint(need); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
	if defaults := reader.DefaultsOf("SGLang", nil); len(defaults) > 0 {
		t.Errorf("GPUStack turns SGLang's metrics on itself, yet its parameters are said to lack %v", defaults)
	}
}

func TestATuningFlagHasOnlyAPlainValue(t *testing.T) {
	reader := builtinWith(t, "{}").Launches()
	for line, want := range map[string]string{
		"vllm serve m --max_num_seqs=8 --kv-cache-dtype fp8_e5m2 --api-key k": "--max-num-seqs=8 --kv-cache-dtype=fp8_e5m2",
		"vllm serve --enforce-eager private/model":                            "--enforce-eager",
		"llama-server -fa --api-key=k -ngl -1":                                "-ngl=-1 -fa",
		"llama-server -c http://host/x":                                       "-c",
	} {
		l, _ := reader.OfProcess(launch.Command{Args: strings.Fields(line)})
		if got := strings.Join(launch.TuningOf(l.Runtime.Name, l.Flags), " "); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
