// Panels that more than one dashboard shows, each for its own view.
function(g) {
  local distribution(title, description, unit, family) = function(v, width=8) g.graph(
    title,
    description + ' The mean is exact. Quantiles are estimated from buckets, and stop at the highest bound.',
    unit,
    v.distribution(family),
    width,
  ),

  timeToFirstToken: distribution('Time to first token', 'From arrival to the first token, the wait in the queue included.', 's', 'time_to_first_token_seconds'),
  interTokenLatency: distribution('Inter-token latency', 'The gap between two outputs of a request, observed at each one.', 's', 'inter_token_latency_seconds'),
  timePerOutputToken: distribution('Time per output token', 'Decoding time over output tokens, observed once per request.', 's', 'time_per_output_token_seconds'),
  requestDuration: distribution('Request duration', 'From arrival to the last token. A request that hangs is never counted.', 's', 'e2e_request_latency_seconds'),
  queueTime: distribution('Queue time', 'From arrival until the engine starts on the request.', 's', 'request_queue_time_seconds'),
  promptSize: distribution('Prompt size', 'Tokens in a prompt.', 'short', 'request_prompt_tokens'),
  outputSize: distribution('Output size', 'Tokens in an answer.', 'short', 'request_generation_tokens'),

  tokens(v):: g.graph(
    'Tokens per second',
    'SGLang, llama.cpp and some others add output tokens only when a request ends, so long answers show as bursts.',
    'short',
    [v.rate('prompt_tokens', 'prompt'), v.rate('generation_tokens', 'output')],
  ),
  waiting(v):: g.graph('Requests waiting', 'Requests in the queue.', 'short', [v.sum('num_requests_waiting')]),
  kvCache(v):: g.graph(
    'KV cache in use',
    'Each line shows its fullest shard. Current llama.cpp lacks it.',
    'percentunit',
    [v.max('kv_cache_usage_ratio')],
  ) + g.upToOne,
  prefixCache(v):: g.graph(
    'Prefix cache hit ratio',
    "The share of prompt tokens found in the engine's own cache.",
    'percentunit',
    [v.ratio('prefix_cache_hits', 'prefix_cache_queries')],
  ) + g.upToOne,
}
