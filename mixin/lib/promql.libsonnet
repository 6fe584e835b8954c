// The pieces of PromQL that alerts, rules and dashboards share.
function(config) {
  local q = self,

  series(name, matchers=[])::
    '%s{%s}' % [name, std.join(', ', [m for m in [config.inferenceExporterSelector] + matchers if m != ''])],
  unified(name, matchers=[]):: q.series(config.inferenceMetricPrefix + name, matchers),
  anyOf(pattern, matchers=[]):: q.series('', ['__name__=~"%s(%s)"' % [config.inferenceMetricPrefix, pattern]] + matchers),
  own(name, matchers=[]):: q.series('inference_exporter_' + name, matchers),

  list(labels):: std.join(', ', labels),

  // A target's name is unique within one exporter only.
  targetLabels:: config.inferenceScopeLabels + ['job', 'instance', 'model_instance_name'],
  // Servers of different roles see the same request, so a model is never summed across them.
  modelLabels:: config.inferenceScopeLabels + ['model_name', 'engine_role'],
  // Each runtime has its own bucket bounds.
  latencyLabels:: q.modelLabels + (if config.inferenceAlignedBuckets then [] else ['runtime']),

  // Running plus waiting, per shard. A + would lose the runtimes that report only one of them.
  inFlight(matchers=[]):: 'sum without (__name__) (%s)' % q.anyOf('num_requests_running|num_requests_waiting', matchers),

  // Prometheus 3 stores the bound 10 as "10.0", and Prometheus 2 as "10".
  local bound = '%g' % config.inferenceSLOSeconds,
  sloSeconds:: bound,
  sloPercent:: '%g%%' % (100 * config.inferenceSLOObjective),
  sloBudget:: '%g' % (1 - config.inferenceSLOObjective),
  sloBucket(matchers=[]):: q.unified(
    'time_to_first_token_seconds_bucket',
    matchers + [if std.member(bound, '.') then 'le="%s"' % bound else 'le=~"%s|%s.0"' % [bound, bound]],
  ),

  // The share of requests that met the objective. An engine without the bound is on neither side.
  sloAttainment(window, matchers=[]):: |||
    sum by (%(by)s) (rate(%(met)s[%(window)s]))
    /
    (sum by (%(by)s) (rate(%(all)s[%(window)s]) and ignoring (le) rate(%(met)s[%(window)s])) > 0)
  ||| % {
    by: q.list(q.latencyLabels),
    met: q.sloBucket(matchers),
    all: q.unified('time_to_first_token_seconds_count', matchers),
    window: window,
  },
}
