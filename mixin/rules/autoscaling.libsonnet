// None of these falls back on 0: an autoscaler would take blindness for idleness.
function(config, q)
  // Engines that name no model may serve different ones, so they are left out rather than added up.
  local named = ['model_name!=""'];
  local sum(name, expr) = { record: name, expr: 'sum by (%s) (%s)\n' % [q.list(q.modelLabels), expr] };
  [
    sum('model:inference_requests_in_flight:sum', q.inFlight(named)),
    sum('model:inference_requests_waiting:sum', q.unified('num_requests_waiting', named)),
    {
      record: 'model:inference_kv_cache_usage_ratio:max',
      expr: 'max by (%s) (%s)\n' % [q.list(q.modelLabels), q.unified('kv_cache_usage_ratio', named)],
    },
    local tokens(expr) = q.ownedOrForwarded('generation_tokens_total', expr, named);
    {
      record: 'model:inference_generation_tokens:rate5m',
      expr: |||
        sum by (%(model)s) (%(rates)s)
        unless
        group by (%(model)s) (%(unrated)s)
      ||| % { model: q.list(q.modelLabels), rates: tokens(q.currentRate), unrated: tokens(q.unrated) },
    },
  ]
