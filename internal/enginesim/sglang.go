package enginesim

import (
	"fmt"
	"strconv"
)

var sglangBounds = map[quantity][]float64{
	promptSize: tokenBounds, uncachedSize: tokenBounds, outputSize: tokenBounds,
	firstTokenTime: {.1, .2, .4, .6, .8, 1, 2, 4, 6, 8, 10, 20, 40, 60, 80, 100, 200, 400},
	tokenGap:       {.002, .004, .006, .008, .01, .015, .02, .025, .03, .035, .04, .06, .08, .1, .2, .4, .6, .8, 1, 2, 4, 6, 8},
	totalTime:      {.1, .2, .4, .6, .8, 1, 2, 4, 6, 8, 10, 20, 40, 60, 80, 100, 200, 400, 600, 1200, 1800, 2400},
	queueTime: {0, .001, .005, .01, .05, .1, .2, .5, 1, 2, 3, 4, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 100,
		200, 300, 400, 500, 600, 700, 800, 900, 1000, 1200, 1400, 1600, 1800, 2000, 2500, 3000},
}

// SGLang simulates SGLang 0.5 with this many tensor-parallel ranks, which all report the same scheduler.
func SGLang(version, model string, ranks int) *Engine {
	e := &Engine{versionPath: "/server_info"}
	e.versionBody = func() string {
		return fmt.Sprintf(`{"version": %q, "internal_states": [{"effective_max_running_requests_per_dp": %d}]}`, version, e.server.Slots)
	}
	e.write = func(p *page, shards []*shard) {
		server := join(label("engine_type", "unified"), label("model_name", model))
		tokenizer := []reporter{{shards[0], server}}
		var schedulers []reporter
		for rank := range ranks {
			schedulers = append(schedulers, reporter{shards[0], join(server, `moe_ep_rank="0",pp_rank="0"`, label("tp_rank", strconv.Itoa(rank)))})
		}
		p.gauge("sglang:num_running_reqs", schedulers, total(running))
		p.gauge("sglang:num_queue_reqs", schedulers, total(waiting))
		p.gauge("sglang:token_usage", schedulers, total(kvUsage))
		p.gauge("sglang:cache_hit_rate", schedulers, constant(0))
		p.gauge("sglang:spec_accept_rate", schedulers, constant(0))
		p.gauge("sglang:max_total_num_tokens", schedulers, constant(e.server.KVTokens))
		p.counter("sglang:num_retracted_requests_total", schedulers, total(preemptions))
		p.counter("sglang:realtime_tokens_total", schedulers, computedTokens.with("mode", "prefill_compute"), total(generatedTokens).with("mode", "decode"))
		p.histogram("sglang:queue_time_seconds", schedulers, queueTime)

		p.counter("sglang:prompt_tokens_total", tokenizer, total(promptSize))
		p.counter("sglang:generation_tokens_total", tokenizer, total(outputSize))
		cached := reading{value: func(s *shard) float64 { return s.totals[promptSize] - s.totals[uncachedSize] }}
		p.counter("sglang:cached_tokens_total", tokenizer, cached.with("cache_source", "device"))
		p.counter("sglang:num_requests_total", tokenizer, total(completions))
		p.counter("sglang:num_aborted_requests_total", tokenizer, total(aborted))
		route := []reporter{{shards[0], `endpoint="/v1/chat/completions",method="POST"`}}
		p.counter("sglang:http_responses_total", route,
			total(stopped, reachedLimit).with("status_code", "200"), total(failed).with("status_code", "500"))
		p.histogram("sglang:prompt_tokens_histogram", tokenizer, promptSize)
		p.histogram("sglang:uncached_prompt_tokens_histogram", tokenizer, uncachedSize)
		p.histogram("sglang:generation_tokens_histogram", tokenizer, outputSize)
		p.histogram("sglang:time_to_first_token_seconds", tokenizer, firstTokenTime)
		p.histogram("sglang:inter_token_latency_seconds", tokenizer, tokenGap)
		p.histogram("sglang:e2e_request_latency_seconds", tokenizer, totalTime)
	}
	return e.start("sglang"+version+model, 1, sglangBounds)
}
