package enginesim

import "fmt"

// TGI simulates Text Generation Inference, which names its model only in /info.
func TGI(version, model string) *Engine {
	var durations []float64
	for bound := 0.0001 * 1.5; len(durations) < 35; bound *= 1.5 {
		durations = append(durations, bound)
	}
	e := &Engine{versionPath: "/info"}
	e.versionBody = func() string { return fmt.Sprintf(`{"version": %q, "model_id": %q}`, version, model) }
	e.write = func(p *page, shards []*shard) {
		router := []reporter{{shard: shards[0]}}
		p.gauge("tgi_batch_current_size", router, total(running))
		p.gauge("tgi_queue_size", router, total(waiting))
		p.counter("tgi_request_count", router, total(received))
		p.counter("tgi_request_success", router, total(stopped, reachedLimit))
		p.counter("tgi_request_failure", router, total(aborted).with("err", "dropped"), total(failed).with("err", "generation"))
		p.counter("tgi_batch_inference_count", router, total(steps).with("method", "decode"), total(completions).with("method", "prefill"))
		p.histogram("tgi_request_input_length", router, promptSize)
		p.histogram("tgi_request_generated_tokens", router, outputSize)
		p.histogram("tgi_request_max_new_tokens", router, requestedSize)
		p.histogram("tgi_request_duration", router, totalTime)
		p.histogram("tgi_request_queue_duration", router, queueTime)
		p.histogram("tgi_request_inference_duration", router, inferenceTime)
		p.histogram("tgi_request_mean_time_per_token_duration", router, meanTokenTime)
	}
	return e.start("tgi"+version+model, 1, map[quantity][]float64{
		promptSize: tokenBounds, outputSize: tokenBounds, requestedSize: tokenBounds,
		totalTime: durations, queueTime: durations, inferenceTime: durations, meanTokenTime: durations,
	})
}
