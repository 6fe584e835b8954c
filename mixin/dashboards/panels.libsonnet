// Panels that more than one dashboard shows, each for its own view.
function(g) {
  local estimated = 'Quantiles are estimated from buckets. Red points are past the last bucket, so the true value is higher.',
  local distribution(title, description, unit, family) = function(v) g.graph(
    title,
    description + ' The mean is exact. ' + estimated,
    unit,
    v.distribution(family),
  ),

  timeToFirstToken: distribution('Time to first token',
                                 'From arrival to the first token, the wait in the queue included.',
                                 's',
                                 'time_to_first_token_seconds'),
  interTokenLatency: distribution('Inter-token latency',
                                  'The gap between two outputs of a request, observed at each one.',
                                  's',
                                  'inter_token_latency_seconds'),
  timePerOutputToken: distribution('Time per output token',
                                   'Decoding time over output tokens, observed once per request.',
                                   's',
                                   'time_per_output_token_seconds'),
  requestDuration: distribution('Request duration',
                                'From arrival to the last token. A request that hangs is never counted.',
                                's',
                                'e2e_request_latency_seconds'),
  queueTime: distribution('Queue time', 'From arrival until the engine starts on the request.', 's', 'request_queue_time_seconds'),
  local size(title, description, kind) = function(v) g.graph(
    title,
    description + ' A frontend has only the mean. ' + estimated,
    'short',
    v.distribution('request_%s_tokens' % kind) + [v.frontendsMeanSize(kind)],
  ),
  promptSize: size('Prompt size', 'Tokens in a prompt.', 'prompt'),
  outputSize: size('Output size', 'Tokens in an answer.', 'generation'),

  mean(v, title, family):: g.graph(title, 'The mean, which is exact. It also rises with the load.', 's', [v.mean(family, null)]),

  phases(v):: g.graph('Time in each phase', 'The mean for a request. The line that rose says why it is slow.', 's', [
    v.mean('request_queue_time_seconds', 'queue'),
    v.mean('request_prefill_time_seconds', 'prefill'),
    v.mean('request_decode_time_seconds', 'decode'),
  ]),
  prefillShare(v):: g.graph(
    'Share of time in prefill',
    'Of the time that requests ran. It rises with longer prompts, and when the prefix cache misses.',
    'percentunit',
    [v.prefillShare()],
  ) + g.upToOne,
  waitingByReason(v):: g.graph(
    'Waiting, by reason',
    'For capacity, which more replicas cure, or deferred by a KV transfer, a LoRA adapter or a grammar. vLLM has it from 0.20.',
    'short',
    [v.sum('num_requests_waiting_by_reason')],
  ),
  fullness(v):: g.graph(
    'Running, against the limit',
    'Each line shows its fullest shard. Empty unless the engine tells its limit, or the target has max_running_requests.',
    'percentunit',
    [v.fullness()],
  ) + g.upToOne + g.whenEmpty('The limit is not known. Give the target max_running_requests.'),
  capacityUsage(v):: g.graph(
    'Capacity in use',
    'The load over the most that a replica can sustain with the present mix of requests. An estimate, which can be off by a factor of 1.5.',
    'percentunit',
    [v.average('capacity_usage_ratio')],
  ) + g.upToOne + g.whenEmpty("No estimate. The exporter's status page says what would bring one."),
  failures(v):: g.graph('Requests that fail', $.failuresDescription, 'percentunit', [v.failureShare()])
                + g.defaults({ custom+: { axisSoftMax: 0.05 } })
                + g.whenEmpty('No requests, or none that could show a failure.'),
  failuresDescription:: 'Errors and 5xx replies, as a share of requests. Empty unless the engine counts them, which llama.cpp does not. '
                        + "Some runtimes include the clients' own mistakes.",

  findings(v):: g.timeline(
    'Findings',
    "Empty unless the exporter found something wrong. A bar ends a few scrapes late; the exporter's log has the exact times and the evidence.",
    v.findings(),
  ) + g.whenEmpty('No findings in this time range.'),

  events(v):: [
    g.annotation('Restarts', 'orange', v.restartEvents(), '{{model_instance_name}} restarted'),
    g.annotation('New versions', 'blue', v.versionEvents(), '{{runtime}} {{runtime_version}}'),
  ],

  tokens(v):: g.graph(
    'Tokens per second',
    'SGLang, llama.cpp and some others add output tokens only when a request ends, so long answers show as bursts. '
    + 'Older llama.cpp has only the computed prompt tokens.',
    'short',
    [v.rate('prompt_tokens', 'prompt'), v.rate('prompt_tokens_computed', 'prompt, computed'), v.rate('generation_tokens', 'output')],
  ),
  runningDescription:: 'Requests being worked on, or all those in flight on a server that cannot tell which of them wait.',
  waitingDescription:: 'Requests in a queue. For a frontend it is an estimate of those that have no first token yet, '
                       + "and for Triton's vLLM backend only those before its own queue.",
  waiting(v):: g.graph('Requests waiting', $.waitingDescription, 'short', [v.waiting()]),
  kvCache(v):: g.graph(
    'KV cache in use',
    'Each line shows its fullest shard. Current llama.cpp lacks it.',
    'percentunit',
    [v.max('kv_cache_usage_ratio')],
  ) + g.upToOne,
  prefixCache(v):: g.graph(
    'Prefix cache hit ratio',
    "The share of prompt tokens found in the engine's own cache. Older vLLM is left out while requests wait for KV cache, as it then counts them again and again.",
    'percentunit',
    [v.prefixHitRatio()],
  ) + g.upToOne,
}
