function(config, q)
  local objectives = (import '../lib/objectives.libsonnet')(config, q);
  local labels = q.list(q.deploymentLabels + ['served_model_name', 'runtime', 'objective']);
  local records(window) =
    local name(count) = 'deployment:inference_objective_%s:increase%s' % [count, window];
    local share(count) =
      local firstTokens(count) = 'sum by (%s) (%s{objective="time_to_first_token"})' % [q.list(q.modelLabels + q.bucketLabels), name(count)];
      '%s / (%s > 0)' % [firstTokens(count), firstTokens('observations')];
    local undecided = 'model:inference_slo_undecided:ratio_rate' + window;
    [
      { record: name(count), expr: 'sum by (%s) (\n%s)\n' % [labels, objectives[count](window)] }
      for count in ['misses', 'undecided', 'observations']
    ] + [
      { record: undecided, expr: share('undecided') + '\n' },
      {
        // A share within the budget would read as met, so it is absent while the undecided could take it past that.
        record: 'model:inference_slo_misses:ratio_rate' + window,
        expr: |||
          %(missed)s
          unless
          (%(missed)s <= %(budget)s) + %(undecided)s > %(budget)s
        ||| % { missed: share('misses'), undecided: undecided, budget: objectives.budget },
      },
    ];
  std.flatMap(records, ['5m', '30m', '1h', '6h'])
