package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func TestFingerprints(t *testing.T) {
	set := withBuiltIn(t)
	for names, want := range map[string]string{
		"vllm:prompt_tokens_total nv_inference_count":            "Triton",
		"dynamo_frontend_queued_requests vllm:x":                 "Dynamo",
		"dynamo_component_requests_total":                        "Dynamo",
		"dynamo_component_requests_total sglang:x":               "SGLang",
		"dynamo_component_requests_total trtllm:x":               "TensorRT-LLM",
		"ray_vllm_num_requests_running ray_node_cpu_count":       "vLLM",
		"lmcache:x vllm:x":                                       "vLLM",
		"lmcache:x":                                              "LMCache",
		"sglang_num_running_reqs":                                "SGLang",
		"ray_sglang_num_running_reqs":                            "SGLang",
		`vllm:num_requests_running{stage="0"}`:                   "vLLM-Omni",
		"vllm:omni_num_requests_running":                         "vLLM-Omni",
		"vllm:num_requests_running vllm:current_qps":             "production-stack router",
		"router_cpu_usage_percent":                               "production-stack router",
		"lmcache_mp_l1_usage_ratio":                              "LMCache",
		"mistralrs_sequences_running":                            "mistral.rs",
		"xinference:model_serve_count":                           "Xinference",
		"lmdeploy:x":                                             "LMDeploy",
		"llamacpp:x":                                             "llama.cpp",
		"tgi_queue_size":                                         "TGI",
		"te_queue_size":                                          "TEI",
		"num_requests_running npu_cache_usage_perc":              "MindIE",
		"num_requests_running num_request_max":                   "NIM",
		`e2e_request_latency_seconds{engine_type="undefined"}`:   "TensorRT-LLM",
		`num_requests_running e2e_request_latency_seconds{a=""}`: "",
		"process_open_fds temperature":                           "",
	} {
		got := ""
		if runtime := set.Detect(read(t, strings.ReplaceAll(names, " ", " 1\n")+" 1").Shape); runtime != nil {
			got = runtime.Name
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestBuiltInRules(t *testing.T) {
	var eightRanks string
	for rank := range 8 {
		eightRanks += fmt.Sprintf("sglang:num_running_reqs{tp_rank=\"%d\"} 5\n", rank)
	}
	const blocks = "vllm:gpu_prefix_cache_hits_total{engine=\"0\",model_name=\"m\"} 10\nvllm:cache_config_info{block_size=\"16\"} 1"
	const hitsInTokens = `prefix_cache_hits_total{engine="0",model_name="m"} `
	set := withBuiltIn(t)
	for _, c := range []mappingCase{
		{name: "old name", page: "vllm:gpu_cache_usage_perc 0.7", version: "0.10.2", want: "kv_cache_usage_ratio 0.7"},
		{name: "new name", page: "vllm:kv_cache_usage_perc 0.7", version: "0.8.0", want: "kv_cache_usage_ratio 0.7"},
		{name: "both names", page: "vllm:gpu_cache_usage_perc 0.6\nvllm:kv_cache_usage_perc 0.7", want: "kv_cache_usage_ratio 0.7"},
		{name: "each model has its own winner", page: "vllm:kv_cache_usage_perc{model_name=\"a\"} 0.1\nvllm:gpu_cache_usage_perc{model_name=\"a\"} 0.2\nvllm:gpu_cache_usage_perc{model_name=\"b\"} 0.3",
			want: `kv_cache_usage_ratio{model_name="a"} 0.1; kv_cache_usage_ratio{model_name="b"} 0.3`},
		{name: "the old per-token time is ITL", page: histogramText("vllm:time_per_output_token_seconds", "", 1, 4),
			want: `inter_token_latency_seconds_bucket{le="+Inf"} 4; inter_token_latency_seconds_sum 1; inter_token_latency_seconds_count 4`},
		{name: "blocks", page: blocks, version: "0.8.5.post1", want: hitsInTokens + "160"},
		{name: "tokens from the first candidate of 0.9", page: blocks, version: "0.9.0rc1", want: hitsInTokens + "10"},
		{name: "no version, no guess", page: blocks},
		{name: "a placeholder is not ancient", page: blocks, version: "0.1.dev20904+g179dd0fa9"},
		{name: "aborts are no success", page: "vllm:request_success_total{finished_reason=\"stop\"} 7\nvllm:request_success_total{finished_reason=\"abort\"} 2\nvllm:request_success_total{finished_reason=\"error\"} 1",
			want: `request_success_total{finished_reason="stop"} 7; requests_aborted_total 2; ` +
				`requests_finished_total{finished_reason="abort"} 2; requests_finished_total{finished_reason="error"} 1; requests_finished_total{finished_reason="stop"} 7`},
		{name: "an embedding model progresses", page: "vllm:prompt_tokens_total 90", only: "progress", want: "progress_total 90"},
		{name: "-1 is no hit rate", page: "vllm:gpu_prefix_cache_hit_rate -1"},
		{name: "every engine reports the blocks of all", page: "vllm:cache_config_info{block_size=\"16\",engine=\"0\",num_gpu_blocks=\"200\"} 1\nvllm:cache_config_info{block_size=\"16\",engine=\"1\",num_gpu_blocks=\"200\"} 1",
			want: "kv_cache_capacity_tokens 3200"},
		{name: "a hybrid model's blocks say nothing", page: `vllm:cache_config_info{block_size="16",kv_cache_size_tokens="None",mamba_block_size="256",num_gpu_blocks="144"} 1`},
		{name: "Ray's replicas are shards", page: "ray_vllm_num_requests_waiting{ReplicaId=\"a\",WorkerId=\"w\",engine=\"0\"} 1\nray_vllm_num_requests_waiting{ReplicaId=\"b\",WorkerId=\"x\",engine=\"0\"} 2",
			want: `num_requests_waiting{engine="a/w/0"} 1; num_requests_waiting{engine="b/x/0"} 2`},
		{name: "served names are kept", page: "vllm:num_requests_waiting{model_name=\"a\"} 1\nvllm:num_requests_waiting{model_name=\"m\"} 2\nvllm:num_requests_waiting 4", labels: page.Labels{{Name: "model_name", Value: "m"}},
			want: `num_requests_waiting{model_name="m"} 6; num_requests_waiting{model_name="m",served_model_name="a"} 1`},
		{name: "ranks are copies", page: eightRanks, want: "num_requests_running 5"},
		{name: "a rank's NaN hides nothing", page: "sglang:token_usage{tp_rank=\"0\"} NaN\nsglang:token_usage{tp_rank=\"1\"} 0.5", want: "kv_cache_usage_ratio 0.5"},
		{name: "the total of the priorities", page: "sglang_num_queue_reqs{priority=\"\"} 5\nsglang_num_queue_reqs{priority=\"1\"} 2\nsglang_num_queue_reqs{priority=\"2\"} 3", only: "num_requests_waiting ", want: "num_requests_waiting 5"},
		{name: "stale throughput and a reset hit rate", page: "sglang:gen_throughput 386\nsglang:cache_hit_rate 0", version: "0.4.3.post3"},
		{name: "a sum that lost a part is withheld", page: "sglang:generation_tokens_total{is_streaming=\"true\"} 5\nsglang:generation_tokens_total{is_streaming=\"false\"} 1x\nsglang:token_usage 0.5", want: "kv_cache_usage_ratio 0.5"},
		{name: "no lesser rule stands in for a lost line", page: "llamacpp:prompt_tokens_total 47\nllamacpp:prompt_tokens_cached_total 8x", only: "prompt_tokens_total"},
		{name: "a shard that was lost is only absent", page: "vllm:num_requests_running{engine=\"0\"} 5\nvllm:num_requests_running{engine=\"1\"} 1x", want: `num_requests_running{engine="0"} 5`},
		{name: "nothing divided by nothing", page: "sglang:hicache_host_used_tokens 0\nsglang:hicache_host_total_tokens 0"},
		{name: "llama.cpp's cached tokens are added", page: "llamacpp:prompt_tokens_total 47\nllamacpp:prompt_tokens_cached_total 88", only: "prompt_tokens_total", want: "prompt_tokens_total 135"},
		{name: "milliseconds", page: histogramText("sglang:kv_transfer_latency_ms", `model_name="m"`, 1500, 9, 1, 3), readings: []Reading{{Name: "api_nixl_backend", Value: 1}},
			want: `kv_transfer_seconds_bucket{model_name="m",le="0.009"} 1; kv_transfer_seconds_bucket{model_name="m",le="+Inf"} 3; ` +
				`kv_transfer_seconds_sum{model_name="m"} 1.5; kv_transfer_seconds_count{model_name="m"} 3`},
		{name: "the model undefined", page: `trtllm_kv_cache_utilization{model_name="undefined",pid="7"} 0.2`, want: "kv_cache_usage_ratio 0.2"},
		{name: "a Dynamo worker prefers its engine's gauge", page: "dynamo_component_kvstats_gpu_cache_usage_percent{dynamo_component=\"prefill\"} 0.9\nvllm:kv_cache_usage_perc{dynamo_component=\"prefill\",model_name=\"m\"} 0.4",
			want: `kv_cache_usage_ratio{engine_role="prefill",model_name="m"} 0.4`},
		{name: "a bare Dynamo worker is no frontend", page: `dynamo_component_gpu_cache_usage_percent{dynamo_component="backend"} 0.9`, want: "kv_cache_usage_ratio 0.9"},
		{name: "LMCache yields to vLLM's own counter", page: "vllm:external_prefix_cache_hits_total{model_name=\"m\"} 3\nlmcache:num_lookup_hits_total{model_name=\"/models/m\",worker_id=\"0\"} 4",
			want: `external_cache_hits_total{model_name="m"} 3`},
		{name: "a family's label wins over the target's", page: "lmcache:local_cache_usage{worker_id=\"0\"} 3\nlmcache:local_cache_usage{worker_id=\"1\"} 3\nlmcache:local_storage_usage 1\nlmcache:remote_cache_usage 0", labels: page.Labels{{Name: "tier", Value: "gold"}},
			want: `external_cache_usage_bytes{tier="cpu"} 6; external_cache_usage_bytes{tier="disk"} 1`},
	} {
		c.check(t, set)
	}
}

func TestOnlyTrueSignalsFeedProgress(t *testing.T) {
	var have []string
	for _, runtime := range withBuiltIn(t).runtimes {
		if runtime.rules["progress"] != nil {
			have = append(have, runtime.Name)
		}
	}
	if want := []string{"Dynamo", "vLLM", "SGLang", "LMDeploy", "llama.cpp", "TGI", "TEI", "mistral.rs"}; !slices.Equal(have, want) {
		t.Errorf("got %v", have)
	}
}

func TestEveryLatencyHasAGrid(t *testing.T) {
	for _, f := range withBuiltIn(t).families {
		if isLatency := f.kind == page.Histogram && strings.HasSuffix(f.key, "_seconds"); isLatency != (f.grid != nil) {
			t.Errorf("%s has the grid %v", f.key, f.grid)
		}
	}
}

func TestBuiltInFlags(t *testing.T) {
	set := withBuiltIn(t)
	for _, c := range []struct {
		runtime, args string
		want          float64
	}{
		{"vLLM", "--max-num-seqs 8 --max-num-batched-tokens 2048", 8},
		{"vLLM", "--max_num_s=8", 8},
		{"vLLM", "--max-num-scheduled-tokens 2048", 0},
		{"SGLang", "--max-r 8 --enable-dp-lm-head", 8},
		{"SGLang", "--max-running-requests 8 --enable-dp-a", 0},
		{"LMDeploy", "--max-b 8 --max-concurrent-requests 64", 8},
		{"llama.cpp", "-np 8 -n 64", 8},
		{"llama.cpp", "--parallel -1", 0},
		{"TGI", "--max-batch-size 8 --max-batch-total-tokens 2048", 8},
		{"TensorRT-LLM", "--max_batch_size 8", 8},
		{"mistral.rs", "--max-seqs 8 --max-seq-len 2048", 8},
	} {
		var got float64
		for _, flag := range set.Launches().Flags(strings.Fields(c.args)) {
			if flag.Runtime == c.runtime && flag.Key == MaxRunning {
				got = flag.Value
			}
		}
		if got != c.want {
			t.Errorf("%s %s: got %v, want %v", c.runtime, c.args, got, c.want)
		}
	}
}

// An operator who misses one of these must learn more than that the runtime has none.
func TestTheFamiliesThatAlertsNeedHaveARuleOrAReason(t *testing.T) {
	for _, runtime := range withBuiltIn(t).runtimes {
		if runtime.Addon || runtime.NoMetrics {
			continue
		}
		for _, key := range []string{Running, Waiting, Progress, "request_failures"} {
			if runtime.rules[key] == nil && runtime.whyAbsent[key] == "" {
				t.Errorf("%s says nothing of %s", runtime.Name, key)
			}
		}
	}
}

func TestTheBuiltinLayerIsMappingsYAML(t *testing.T) {
	if testbed.ReadFile(t, "../mappings.yaml") != string(builtinFile) {
		t.Error("mapping/generated/mappings.yaml is not a copy of mappings.yaml; run make generate")
	}
}

// An edit to one runtime must not change another.
func TestNoAliasLeavesItsBlock(t *testing.T) {
	var file struct {
		Runtimes   []yaml.Node
		GPUSources []yaml.Node `yaml:"gpu_sources"`
	}
	testbed.Must(t, yaml.Unmarshal(builtinFile, &file))
	var check func(node *yaml.Node, blockStart int)
	check = func(node *yaml.Node, blockStart int) {
		if node.Alias != nil && node.Alias.Line < blockStart {
			t.Errorf("mappings.yaml:%d: *%s is another block's", node.Line, node.Value)
		}
		for _, child := range node.Content {
			check(child, blockStart)
		}
	}
	for _, block := range slices.Concat(file.Runtimes, file.GPUSources) {
		check(&block, block.Line)
	}
}
