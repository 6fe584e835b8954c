{
  local q = (import '../lib/promql.libsonnet')($._config),

  // Engines that name no model may serve different ones, so they are left out rather than added up.
  local named = ['model_name!=""'],
  local tokens = q.unified('generation_tokens_total', named),
  local perModel(name, operator, expr) = {
    record: name,
    expr: '%s by (%s) (%s)\n' % [operator, q.list(q.modelLabels), expr],
  },

  prometheusRules+:: {
    groups+: [
      {
        name: 'inference-exporter-models.rules',
        // None of these falls back on 0: an autoscaler would take blindness for idleness.
        rules: [
          perModel('model:inference_requests_in_flight:sum', 'sum', q.inFlight(named)),
          perModel('model:inference_requests_waiting:sum', 'sum', q.unified('num_requests_waiting', named)),
          perModel('model:inference_kv_cache_usage_ratio:max', 'max', q.unified('kv_cache_usage_ratio', named)),
          // A rate alone would outlive the last good scrape, fading towards 0.
          perModel('model:inference_generation_tokens:rate5m', 'sum', 'rate(%s[5m]) and %s' % [tokens, tokens]),
        ],
      },
      {
        name: 'inference-exporter-slo.rules',
        rules: [
          {
            record: 'model:inference_slo_misses:ratio_rate' + window,
            expr: '1 -\n' + q.sloAttainment(window),
          }
          for window in ['5m', '30m', '1h', '6h']
        ],
      },
    ],
  },
}
