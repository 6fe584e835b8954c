// None of these falls back on 0: an autoscaler would take blindness for idleness.
function(config, q)
  // Engines that name no model may serve different ones, so they are left out rather than added up.
  local named = ['model_name!=""'];
  local sum(name, expr) = { record: name, expr: q.sum(q.modelLabels, function(more) expr(named + more)) + '\n' };
  [
    sum('model:inference_requests_in_flight:sum', q.inFlight),
    sum('model:inference_requests_waiting:sum', function(matchers) q.unified('num_requests_waiting', matchers)),
    {
      record: 'model:inference_kv_cache_usage_ratio:max',
      expr: 'max by (%s) (%s)\n' % [q.list(q.modelLabels), q.unified('kv_cache_usage_ratio', named)],
    },
    // A rate alone would outlive the last good scrape, fading towards 0.
    sum('model:inference_generation_tokens:rate5m', function(matchers) '(%s and %s)' % [
      q.rate('generation_tokens_total', '5m', matchers),
      q.unified('generation_tokens_total', matchers),
    ]),
  ]
