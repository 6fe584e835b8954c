package enginesim

import "fmt"

// Llama simulates llama.cpp's server, which counts a request's tokens and time when it ends, and prints six digits.
func Llama(model string) *Engine {
	e := &Engine{versionPath: "/props"}
	e.versionBody = func() string {
		const format = `{"build_info": "b9222-0000000", "model_alias": %q, "total_slots": %d, "default_generation_settings": {"n_ctx": %.0f}}`
		context := e.server.KVTokens
		if e.server.SplitKVCache {
			context /= float64(e.server.Slots)
		}
		return fmt.Sprintf(format, model, e.server.Slots, context)
	}
	e.write = func(p *page, shards []*shard) {
		totals := &shards[0].totals
		write := func(name, kind string, value float64) {
			p.header("llamacpp:"+name, kind)
			p.text = fmt.Appendf(p.text, "llamacpp:%s %.6g\n", name, value)
		}
		write("prompt_tokens_total", "counter", computedTokens.value(shards[0]))
		write("prompt_seconds_total", "counter", totals[prefillTime])
		write("tokens_predicted_total", "counter", totals[outputSize])
		write("tokens_predicted_seconds_total", "counter", totals[decodeTime])
		write("n_decode_total", "counter", totals[steps])
		write("n_tokens_max", "counter", shards[0].longestRequest)
		write("requests_processing", "gauge", totals[running])
		write("requests_deferred", "gauge", totals[waiting])
		write("n_busy_slots_per_decode", "gauge", totals[stepSize]/max(totals[steps], 1))
	}
	return e.start("llama"+model, 1, nil)
}
