// The pieces of PromQL that alerts, rules and dashboards share.
function(config) {
  local q = self,

  series(name, matchers=[])::
    '%s{%s}' % [name, std.join(', ', [m for m in [config.inferenceExporterSelector] + matchers if m != ''])],
  unified(name, matchers=[]):: q.series(config.inferenceMetricPrefix + name, matchers),
  anyOf(pattern, matchers=[]):: q.series('', ['__name__=~"%s(%s)"' % [config.inferenceMetricPrefix, pattern]] + matchers),
  own(name, matchers=[]):: q.series('inference_exporter_' + name, matchers),
  rate(name, window='5m', matchers=[]):: 'rate(%s[%s])' % [q.unified(name, matchers), window],
  // A gauge's last value, so that one failed scrape does not start an alert's wait again.
  latest(series):: 'last_over_time(%s[%s])' % [series, config.inferenceFlatWindow],

  list(labels):: std.join(', ', labels),
  // Appends the labels that are not there yet.
  union(labels, more):: labels + [label for label in more if !std.member(labels, label)],

  // Where a model runs, such as its cluster and namespace.
  placeLabels:: q.union(config.inferenceScopeLabels, config.inferenceDeploymentLabels),
  // A target's name is unique within one exporter only.
  targetLabels:: q.placeLabels + ['job', 'instance', 'model_instance_name'],
  // Servers of different roles see the same request, so a model is never summed across them.
  modelLabels:: config.inferenceScopeLabels + ['model_name', 'engine_role'],
  deploymentLabels:: q.placeLabels + ['model_name', 'engine_role'],
  // Each runtime has its own bucket bounds.
  bucketLabels:: if config.inferenceAlignedBuckets then [] else ['runtime'],

  // Whatever else it has, an engine that can be read shows its model on one of these.
  modelSeries(matchers=[]):: q.anyOf('num_requests_running|num_requests_waiting|request_success_total|prompt_tokens_total', matchers),

  // The targets whose last scrape failed, and not by a timeout, which a busy engine has too: llama.cpp answers between its batches.
  broken:: 'irate(%s[%s]) > 0' % [q.own('target_failures_total', ['reason!="timeout"']), config.inferenceFlatWindow],

  // Leaves out a model's frontend, prefill and decode servers while another of its roles is down. Their requests
  // then fail or wait, and whether that pages is InferenceModelDown's to say.
  unlessPeerIsDown(expr):: |||
    %s
    unless on (%s)
    (deployment:inference_up:bool{engine_role!=""} and on (%s) deployment:inference_up:bool == 0)
  ||| % [std.rstripChars(expr, '\n'), q.list(q.deploymentLabels), q.list(q.placeLabels + ['model_name'])],

  // Adds up expr(matchers) by some labels. A Triton ensemble and its steps count the same request,
  // so of the models that one Triton server would add to a sum, only the largest counts.
  sum(labels, expr)::
    'sum by (%s) (%s or max by (%s) (sum without (engine) (%s)))' % [
      q.list(labels),
      expr(['runtime!="Triton"']),
      q.list(q.union(q.targetLabels, labels)),
      expr(['runtime="Triton"']),
    ],

  // A counter's rate for a whole server. Runtimes differ in which counters they keep for each shard.
  serverRate(name, window='5m', matchers=[]):: 'sum without (engine, finished_reason) (%s)' % q.rate(name, window, matchers),

  // Running plus waiting, per shard. A + would lose the runtimes that report only one of them.
  local load(matchers) = q.anyOf('num_requests_running|num_requests_waiting', matchers),
  inFlight(matchers=[]):: 'sum without (__name__) (%s)' % load(matchers),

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
    (%s == 0 and on (%s) shard:inference_prefilling:bool)
  ||| % [
    std.rstripChars(expr, '\n'),
    q.unified('num_requests_running', ['engine_role=~"frontend|decode"']),
    q.list(q.placeLabels + ['model_name']),
  ],

  // Shards that hold requests and do no work.
  // - Waiting counts, because a dead engine core runs nothing, and a failed scrape does not hide the load.
  // - A vLLM that hangs from idle shows its load for the whole server, which is held against all its shards.
  // - Requests that succeed without output tokens, as embeddings at a frontend do, are work too.
  //   SGLang is left out of that, because it counts a request that its client gave up as a success.
  stalled(matchers=[]):: q.awake(q.notInPrefill(|||
    sum without (__name__) (%(load)s) > 0
    and
    (%(progress)s == 0 or sum without (engine) (%(progress)s) == 0)
    unless
    sum without (finished_reason) (%(success)s) > 0
  ||| % {
    window: config.inferenceFlatWindow,
    load: q.latest(load(matchers)),
    progress: q.rate('progress_total', self.window, matchers),
    success: q.rate('request_success_total', self.window, matchers + ['runtime!="SGLang"']),
  })),

  // Requests per second and server that ended in each way. An error inside a stream is a 200, and many
  // errors show only as a 5xx, so of the engine's count and the HTTP server's the worse one is taken.
  local replies(class, window, matchers) = q.serverRate('http_responses_total', window, matchers + ['status_class="%s"' % class]),
  local failures(operator, window, matchers) =
    q.serverRate('request_failures_total', window, matchers + ['runtime%s"%s"' % [operator, config.inferenceClientErrorRuntimes]]),
  succeeded(window, matchers=[])::
    local rate(counter) = q.serverRate(counter, window, matchers);
    // The last part is for Xinference, which counts only arrivals and failures.
    '(min without (status_class) (%s or %s) or clamp_min(%s - %s, 0))' % [
      replies('2xx', window, matchers),
      rate('request_success_total'),
      rate('requests_received_total'),
      rate('request_failures_total'),
    ],
  failed(window, matchers=[])::
    'max without (status_class) (%s or %s)' % [replies('5xx', window, matchers), failures('!~', window, matchers)],
  // Failures that may be the clients' fault.
  failedOrInvalid(window, matchers=[]):: failures('=~', window, matchers),
}
