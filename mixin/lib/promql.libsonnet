// The pieces of PromQL that alerts, rules and dashboards share.
function(config) {
  local q = self,

  series(name, matchers=[])::
    '%s{%s}' % [name, std.join(', ', [m for m in [config.inferenceExporterSelector] + matchers if m != ''])],
  unified(name, matchers=[]):: q.series(config.inferenceMetricPrefix + name, matchers),
  anyOf(pattern, matchers=[]):: q.series('', ['__name__=~"%s(%s)"' % [config.inferenceMetricPrefix, pattern]] + matchers),
  own(name, matchers=[]):: q.series('inference_exporter_' + name, matchers),
  rate(name, window='5m', matchers=[]):: 'rate(%s[%s])' % [q.unified(name, matchers), window],
  // rate() spreads what a young series has counted over the whole window, so a new exporter's traffic would read as low.
  // Such a series gets its slope. If it has been reset too, only its last two samples tell.
  perSecond(name, window='5m', matchers=[])::
    '(rate(%(x)s[%(w)s]) and %(x)s offset %(w)s or deriv(%(x)s[%(w)s]) and resets(%(x)s[%(w)s]) == 0 or irate(%(x)s[%(w)s]))'
    % { x: q.unified(name, matchers), w: window },
  // The same pieces, with that in the place of each rate.
  atAnyAge:: self { rate: q.perSecond },
  // A rate alone would outlive the last good scrape, fading towards 0.
  currentRate(name, matchers=[]):: '(%s and %s)' % [q.perSecond(name, '5m', matchers), q.unified(name, matchers)],
  // A counter that has counted, but has only one sample yet. A sum without it would be too low.
  unrated(name, matchers=[]):: '(%s > 0 unless %s)' % [q.unified(name, matchers), q.rate(name, '5m', matchers)],
  // A gauge's last value, so that one failed scrape does not start an alert's wait again.
  latest(series):: 'last_over_time(%s[%s])' % [series, config.inferenceFlatWindow],

  list(labels):: std.join(', ', labels),
  // Appends the labels that are not there yet.
  union(labels, more):: labels + [label for label in more if !std.member(labels, label)],

  // Where a model runs, such as its cluster and namespace.
  placeLabels:: q.union(config.inferenceScopeLabels, config.inferenceDeploymentLabels),
  // A target's name is unique within one exporter only.
  targetLabels:: q.placeLabels + ['job', 'instance', 'model_instance_name'],
  // One model in one place, with all its roles.
  placedModelLabels:: q.placeLabels + ['model_name'],
  // Load and latency differ by role, so a model has a series for each.
  modelLabels:: config.inferenceScopeLabels + ['model_name', 'engine_role'],
  deploymentLabels:: q.placedModelLabels + ['engine_role'],
  // Two alerts of one name may differ in only one of these.
  identifyingLabels:: q.union(q.targetLabels, q.deploymentLabels) + ['served_model_name', 'runtime', 'engine', 'objective', 'family', 'host', 'gpu', 'gpu_id', 'discovery', 'workload'],
  // Each runtime has its own bucket bounds.
  bucketLabels:: if config.inferenceAlignedBuckets then [] else ['runtime'],

  // Whatever else it has, an engine that can be read shows its model on one of these.
  modelSeries(matchers=[]):: q.anyOf(
    'num_requests_running|num_requests_waiting|requests_in_flight|request_success_total|forwarded_requests_total|prompt_tokens_total', matchers
  ),

  // 1 for a target whose engine is there, even if its metrics cannot be read, and else 0.
  reachable(matchers=[]):: '(%s or %s)' % [q.own('target_unreadable', matchers), q.own('target_up', matchers)],

  // The targets whose last scrape failed, and not by a timeout, which a busy engine has too: llama.cpp answers between its batches.
  broken:: 'irate(%s[%s]) > 0' % [q.own('target_failures_total', ['reason!="timeout"']), config.inferenceFlatWindow],

  // Leaves out a model's frontend, prefill and decode servers while another of its roles is down. Their requests
  // then fail or wait, and whether that pages is InferenceModelDown's to say.
  unlessPeerIsDown(expr):: |||
    %s
    unless on (%s)
    (deployment:inference_up:bool{engine_role!=""} and on (%s) deployment:inference_up:bool == 0)
  ||| % [std.rstripChars(expr, '\n'), q.list(q.deploymentLabels), q.list(q.placedModelLabels)],

  // A counter's rate for a whole server. Runtimes differ in which counters they keep for each shard.
  serverRate(name, window='5m', matchers=[]):: 'sum without (engine, finished_reason, outcome) (%s)' % q.rate(name, window, matchers),

  // What a server that does not own its requests has in place of each total.
  local forwardedAs = {
    request_success_total: ['forwarded_requests_total', 'outcome=~"success|finished"'],
    requests_finished_total: ['forwarded_requests_total', 'outcome=~"success|finished"'],
    request_failures_total: ['forwarded_requests_total', 'outcome="failure"'],
    requests_unsuccessful_total: ['forwarded_requests_total', 'outcome="unsuccessful"'],
    requests_rejected_total: ['forwarded_requests_total', 'outcome="rejected"'],
    prompt_tokens_total: ['forwarded_tokens_total', 'kind="prompt"'],
    generation_tokens_total: ['forwarded_tokens_total', 'kind="generation"'],
  },
  hasForwarded(name):: name in forwardedAs,
  // expr(name, matchers) of that.
  forwarded(name, expr, matchers=[]):: expr(forwardedAs[name][0], matchers + forwardedAs[name][1:]),

  // A total's rate for each server, whether or not it owns the requests. Only what is about one server or one role may read it.
  passedRate(name, window='5m', matchers=[])::
    local rate(name, matchers) = q.serverRate(name, window, matchers);
    '(%s or %s)' % [rate(name, matchers), q.forwarded(name, rate, matchers)],
  // Requests that ended well or, where the engine does not say how they ended, at all.
  completions(window='5m', matchers=[])::
    '(%s or %s)' % [q.passedRate('request_success_total', window, matchers), q.serverRate('requests_finished_total', window, matchers)],

  // The series of expr whose model has no engine in sight that owns its requests.
  withoutOwner(expr, matchers=[]):: '(%s unless on (%s) %s)' % [
    expr,
    q.list(q.placedModelLabels),
    q.anyOf('num_requests_running|num_requests_waiting|request_success_total|requests_finished_total', matchers + ['engine_role!~"frontend|prefill"']),
  ],
  // expr(name, matchers) of a total, for sums: from the owners, or else from what is in sight of the model.
  // Only one server on a request's path may stand in: a frontend before a prefill server, and the busiest step of an ensemble.
  ownedOrForwarded(name, expr, matchers=[])::
    local forwarded(more) = q.forwarded(name, expr, matchers + more);
    '(%s or %s)' % [expr(name, matchers), q.withoutOwner('(%s or on (%s) topk by (%s) (1, %s) or on (%s) %s)' % [
      forwarded(['engine_role="frontend"']),
      q.list(q.placedModelLabels),
      q.list(q.targetLabels + ['model_name']),
      forwarded(['engine_role=""']),
      q.list(q.placedModelLabels),
      forwarded(['engine_role="prefill"', 'kind!="generation"']),
    ], matchers)],

  // Running plus waiting, per shard. A + would lose the runtimes that report only one of them.
  // The requests in flight include any that are reported as waiting.
  local load(matchers, read) = '(%s or sum without (__name__) (%s))' % [
    read(q.unified('requests_in_flight', matchers)),
    read(q.anyOf('num_requests_running|num_requests_waiting', matchers)),
  ],
  inFlight(matchers=[]):: load(matchers, function(series) series),
  // For sums: a frontend repeats the load of its engines.
  ownedOrFrontends(expr, matchers=[]):: '(%s or %s)' % [
    expr(matchers + ['engine_role!="frontend"']),
    q.withoutOwner(expr(matchers + ['engine_role="frontend"']), matchers),
  ],

  // The queue, or as much of it as is known. For a frontend it is an estimate of the requests that have no first token yet:
  // the seconds that pass between tokens in one second are the number of those that have. One that serves embeddings has no tokens.
  queue(read, window, matchers=[])::
    local inFlight(more) = 'avg_over_time(%s[%s])' % [q.unified('requests_in_flight', matchers + more), window];
    '(%s or %s or clamp_min(round(%s - %s), 0) or round(%s) and ignoring (outcome) %s)' % [
      read(q.unified('num_requests_waiting', matchers)),
      read(q.unified('num_requests_pending', matchers)),
      inFlight([]),
      q.rate('inter_token_latency_seconds_sum', window, matchers),
      inFlight(['runtime="Dynamo"']),
      q.unified('forwarded_requests_total', matchers),
    ],

  // The shards of expr that are awake. A sleeping vLLM goes on serving the gauges that it fell asleep with.
  awake(expr):: |||
    %s
    unless
    %s == 1
    unless on (%s)
    %s == 1
  ||| % [std.rstripChars(expr, '\n'), q.unified('engine_sleeping'), q.list(q.targetLabels), q.own('target_sleeping')],

  // The shards of expr that no long prefill holds up: their own, or one that they wait for on another server.
  notInPrefill(expr):: |||
    %s
    unless
    shard:inference_prefilling:bool
    unless
    ((%s == 0 or %s) and on (%s) shard:inference_prefilling:bool)
  ||| % [
    std.rstripChars(expr, '\n'),
    q.unified('num_requests_running', ['engine_role="decode"']),
    q.unified('requests_in_flight', ['engine_role="frontend"']),
    q.list(q.placedModelLabels),
  ],

  // Shards that hold requests and do no work.
  // - Waiting counts, because a dead engine core runs nothing, and a failed scrape does not hide the load.
  // - A vLLM that hangs from idle shows its load for the whole server, which is held against all its shards.
  // - Requests that succeed without output tokens, as embeddings at a frontend do, are work too.
  stalled(matchers=[]):: q.awake(q.notInPrefill(|||
    %(load)s > 0
    and
    (%(progress)s == 0 or sum without (engine) (%(progress)s) == 0)
    unless
    sum without (finished_reason, outcome) (%(success)s or %(forwarded)s) > 0
  ||| % {
    window: config.inferenceFlatWindow,
    load: load(matchers, q.latest),
    progress: q.rate('progress_total', self.window, matchers),
    success: q.rate('request_success_total', self.window, matchers),
    forwarded: q.rate('forwarded_requests_total', self.window, matchers + ['outcome="success"']),
  })),

  // Requests per second and server that ended in each way. An error inside a stream is a 200, and many
  // errors show only as a 5xx, so of the engine's count and the HTTP server's the worse one is taken.
  local replies(class, window, matchers) = q.serverRate('http_responses_total', window, matchers + ['status_class="%s"' % class]),
  local failures(operator, window, matchers) =
    q.passedRate('request_failures_total', window, matchers + ['runtime%s"%s"' % [operator, config.inferenceClientErrorRuntimes]]),
  succeeded(window, matchers=[])::
    local rate(counter) = q.serverRate(counter, window, matchers);
    // The last part is for Xinference, which counts only arrivals and those that did not end well.
    '(min without (status_class) (%s or %s) or clamp_min(%s - %s, 0))' % [
      replies('2xx', window, matchers),
      q.completions(window, matchers),
      rate('requests_received_total'),
      '(%s or %s)' % [rate('requests_unsuccessful_total'), rate('request_failures_total')],
    ],
  // vLLM's own count has only a few kinds of error, so it is no request_failures_total.
  failed(window, matchers=[]):: 'max without (status_class) (%s or %s or %s)' % [
    replies('5xx', window, matchers),
    failures('!~', window, matchers),
    q.serverRate('requests_finished_total', window, matchers + ['runtime="vLLM"', 'finished_reason="error"']),
  ],
  // Failures that may be the clients' fault.
  failedOrInvalid(window, matchers=[])::
    '(%s or %s)' % [q.passedRate('requests_unsuccessful_total', window, matchers), failures('=~', window, matchers)],
}
