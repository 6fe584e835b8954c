function(config, q)
  local objectives = (import '../lib/objectives.libsonnet')(config, q);
  // served_model_name keeps the steps of a Triton ensemble apart.
  local labels = q.list(q.deploymentLabels + ['served_model_name', 'runtime', 'objective']);
  local records(window) =
    local name(count) = 'deployment:inference_objective_%s:increase%s' % [count, window];
    local firstTokens(count) = q.sum(
      q.modelLabels + q.bucketLabels,
      function(matchers) '%s{%s}' % [name(count), q.list(['objective="time_to_first_token"'] + matchers)],
    );
    [
      { record: name('misses'), expr: 'sum by (%s) (\n%s)\n' % [labels, objectives.misses(window)] },
      { record: name('observations'), expr: 'sum by (%s) (\n%s)\n' % [labels, objectives.observations(window)] },
      { record: 'model:inference_slo_misses:ratio_rate' + window, expr: '%s\n/\n(%s > 0)\n' % [firstTokens('misses'), firstTokens('observations')] },
    ];
  std.flatMap(records, ['5m', '30m', '1h', '6h'])
