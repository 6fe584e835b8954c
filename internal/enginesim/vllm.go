package enginesim

import (
	"fmt"
	"strconv"
)

var (
	tokenBounds = []float64{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 50000, 100000}
	gapBounds   = []float64{.01, .025, .05, .075, .1, .15, .2, .3, .4, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80}
	phaseBounds = []float64{.3, .5, .8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}
	vllmBounds  = map[quantity][]float64{
		promptSize: tokenBounds, uncachedSize: tokenBounds, outputSize: tokenBounds, requestedSize: tokenBounds,
		completions: {1, 2, 5, 10, 20}, stepSize: {1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384},
		firstTokenTime: {.001, .005, .01, .02, .04, .06, .08, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560},
		tokenGap:       gapBounds, meanTokenTime: gapBounds,
		queueTime: phaseBounds, prefillTime: phaseBounds, decodeTime: phaseBounds, inferenceTime: phaseBounds, totalTime: phaseBounds,
	}
)

// VLLM simulates vLLM's V1 engine with this many data-parallel shards. Before 0.9 it has the old names.
func VLLM(version, model string, shards int) *Engine {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	old := err == nil && major == 0 && minor < 9
	e := &Engine{versionPath: "/version", server: demoServer}
	e.versionBody = func() string { return fmt.Sprintf(`{"version": %q}`, version) }
	if !old {
		e.server.DraftShare = 0.2
	}
	e.write = func(p *page, shards []*shard) {
		engines := vllmEngines(model, shards)
		p.withCreated = true
		writeProcess(p, shards[0])
		writeVLLMCommon(p, engines)
		if old {
			writeVLLMOld(p, engines)
		} else {
			writeVLLMCurrent(p, engines)
		}
		writeWebFramework(p, shards)
	}
	return e.start("vllm"+version+model, shards, vllmBounds)
}

// BriefVLLM has only the families of load and speed, for tests that scrape many thousand times.
func BriefVLLM(model string, shards int) *Engine {
	e := VLLM("0.18.0", model, shards)
	e.write = func(p *page, shards []*shard) {
		engines := vllmEngines(model, shards)
		p.gauge("vllm:num_requests_running", engines, total(running))
		p.gauge("vllm:num_requests_waiting", engines, total(waiting))
		p.gauge("vllm:kv_cache_usage_perc", engines, total(kvUsage))
		p.counter("vllm:prompt_tokens_total", engines, total(promptTokens))
		p.counter("vllm:generation_tokens_total", engines, total(generatedTokens))
		p.counter("vllm:spec_decode_num_accepted_tokens_total", engines, total(acceptedTokens))
		p.histogram("vllm:inter_token_latency_seconds", engines, tokenGap)
		p.histogram("vllm:request_prefill_time_seconds", engines, prefillTime)
	}
	return e
}

func vllmEngines(model string, shards []*shard) (engines []reporter) {
	for i, s := range shards {
		engines = append(engines, reporter{s, join(label("engine", strconv.Itoa(i)), label("model_name", model))})
	}
	return engines
}

func writeVLLMCommon(p *page, engines []reporter) {
	p.gauge("vllm:num_requests_running", engines, total(running))
	p.gauge("vllm:num_requests_waiting", engines, total(waiting))
	p.counter("vllm:num_preemptions_total", engines, total(preemptions))
	p.counter("vllm:prompt_tokens_total", engines, total(promptTokens))
	p.counter("vllm:generation_tokens_total", engines, total(generatedTokens))
	p.histogram("vllm:request_prompt_tokens", engines, promptSize)
	p.histogram("vllm:request_generation_tokens", engines, outputSize)
	p.histogram("vllm:iteration_tokens_total", engines, stepSize)
	p.histogram("vllm:request_max_num_generation_tokens", engines, outputSize)
	p.histogram("vllm:request_params_n", engines, completions)
	p.histogram("vllm:request_params_max_tokens", engines, requestedSize)
	p.histogram("vllm:time_to_first_token_seconds", engines, firstTokenTime)
	p.histogram("vllm:e2e_request_latency_seconds", engines, totalTime)
	p.histogram("vllm:request_queue_time_seconds", engines, queueTime)
	p.histogram("vllm:request_inference_time_seconds", engines, inferenceTime)
	p.histogram("vllm:request_prefill_time_seconds", engines, prefillTime)
	p.histogram("vllm:request_decode_time_seconds", engines, decodeTime)

	// Each engine reports the blocks of all.
	var configs []reporter
	for i := range engines {
		configs = append(configs, reporter{labels: fmt.Sprintf(
			`block_size="%d",cache_dtype="auto",enable_prefix_caching="True",engine="%d",num_cpu_blocks="None",num_gpu_blocks="%d",sliding_window="None"`,
			blockSize, i, len(engines)*int(engines[i].server.KVTokens)/blockSize)})
	}
	p.gauge("vllm:cache_config_info", configs, constant(1))
}

var computedTokens = reading{value: func(s *shard) float64 { return s.totals[promptTokens] - s.totals[cachedTokens] }}

func finishedWith(q quantity, reason string) reading { return total(q).with("finished_reason", reason) }

func writeVLLMOld(p *page, engines []reporter) {
	queriedBlocks := reading{value: func(s *shard) float64 { return float64(int(s.totals[promptTokens]) / blockSize) }}
	p.gauge("vllm:gpu_cache_usage_perc", engines, total(kvUsage))
	p.counter("vllm:gpu_prefix_cache_queries_total", engines, queriedBlocks)
	p.counter("vllm:gpu_prefix_cache_hits_total", engines, total(cachedTokens).times(1.0/blockSize))
	p.counter("vllm:request_success_total", engines, finishedWith(stopped, "stop"), finishedWith(reachedLimit, "length"), finishedWith(aborted, "abort"))
	p.histogram("vllm:time_per_output_token_seconds", engines, tokenGap)
}

func writeVLLMCurrent(p *page, engines []reporter) {
	p.gauge("vllm:kv_cache_usage_perc", engines, total(kvUsage))
	p.gauge("vllm:engine_sleep_state", engines, constant(1).with("sleep_state", "awake"),
		constant(0).with("sleep_state", "weights_offloaded"), constant(0).with("sleep_state", "discard_all"))
	p.counter("vllm:prefix_cache_queries_total", engines, total(promptTokens))
	p.counter("vllm:prefix_cache_hits_total", engines, total(cachedTokens))
	p.counter("vllm:prompt_tokens_cached_total", engines, total(cachedTokens))
	p.counter("vllm:prompt_tokens_by_source_total", engines, computedTokens.with("source", "local_compute"),
		total(cachedTokens).with("source", "local_cache_hit"), constant(0).with("source", "external_kv_transfer"))
	for _, unused := range []string{"external_prefix_cache_queries", "external_prefix_cache_hits", "mm_cache_queries", "mm_cache_hits",
		"prompt_tokens_recomputed", "estimated_flops_per_gpu", "estimated_read_bytes_per_gpu", "estimated_write_bytes_per_gpu"} {
		p.counter("vllm:"+unused+"_total", engines, constant(0))
	}
	p.counter("vllm:spec_decode_num_drafts_total", engines, total(drafts))
	p.counter("vllm:spec_decode_num_draft_tokens_total", engines, total(drafts).times(tokensPerDraft))
	p.counter("vllm:spec_decode_num_accepted_tokens_total", engines, total(acceptedTokens))
	p.counter("vllm:request_success_total", engines, finishedWith(stopped, "stop"), finishedWith(reachedLimit, "length"),
		finishedWith(aborted, "abort"), finishedWith(failed, "error"), constant(0).with("finished_reason", "repetition"))
	p.histogram("vllm:inter_token_latency_seconds", engines, tokenGap)
	p.histogram("vllm:request_time_per_output_token_seconds", engines, meanTokenTime)
	p.histogram("vllm:request_prefill_kv_computed_tokens", engines, uncachedSize)
}

// writeProcess and writeWebFramework add much that no rule uses, so that the page is as large as a real one.
func writeProcess(p *page, s *shard) {
	process := []reporter{{shard: s}}
	for _, name := range []string{"python_gc_objects_collected_total", "python_gc_objects_uncollectable_total", "python_gc_collections_total"} {
		p.scalars("counter", name, process, []reading{total(received).with("generation", "0"), constant(0).with("generation", "1"), constant(0).with("generation", "2")})
	}
	p.gauge("process_virtual_memory_bytes", process, constant(2.7e10))
	p.gauge("process_resident_memory_bytes", process, constant(1.4e9))
	p.gauge("process_start_time_seconds", process, constant(p.started))
	p.scalars("counter", "process_cpu_seconds_total", process, []reading{total(steps).times(0.003)})
	p.gauge("process_open_fds", process, total(running, waiting))
}

func writeWebFramework(p *page, shards []*shard) {
	s := shards[0]
	var replied, failing float64
	for _, engine := range shards {
		replied += engine.totals[stopped] + engine.totals[reachedLimit]
		failing += engine.totals[failed]
	}
	route := []reporter{{s, `handler="/v1/chat/completions",method="POST"`}}
	p.counter("http_requests_total", route, constant(replied).with("status", "2xx"), constant(failing).with("status", "5xx"))
	p.histogram("http_request_duration_highr_seconds", []reporter{{shard: s}}, totalTime)
	p.histogram("http_request_duration_seconds", route, totalTime)
	p.histogram("http_request_size_bytes", route, promptSize)
}
