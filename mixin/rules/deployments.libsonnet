// What an autoscaler reads: one series for each model, role and place. Each rule builds on those before it.
function(config, q)
  // Engines that name no model may serve different ones, so they are left out rather than added up.
  local named = ['model_name!=""'];
  local replica = q.list(q.targetLabels + ['model_name', 'engine_role']);
  local deployment = q.list(q.deploymentLabels);
  local ofReplica(expr) = 'sum by (%s) (%s)' % [replica, expr];
  local gauge(name, matchers=[]) = ofReplica(q.unified(name, named + matchers));
  local grew(name) = ofReplica('increase(%s[%s])' % [q.unified(name, named), config.inferenceFlatWindow]);
  // The longer window is for scrapes that are a minute apart.
  local lately(name) = ofReplica('%s or %s' % [q.rate(name, window, named) for window in ['1m', config.inferenceFlatWindow]]);
  local outputs = '(%s > 0)' % lately('inter_token_latency_seconds_count');

  // An overloaded replica is the first to time out, and must not then read as less load. Its sidecar may time out with it.
  local held(series) = '(%(series)s or %(last)s and on (%(target)s) %(engineUp)s == 0 or %(last)s and on (job, instance) %(exporterUp)s == 0)' % {
    series: series,
    last: 'last_over_time(%s[5m])' % series,
    target: q.list(q.targetLabels),
    engineUp: q.own('target_up'),
    exporterUp: q.series('up'),
  };
  local total(name) = { record: 'deployment:' + name, expr: 'sum by (%s) %s\n' % [deployment, held('replica:' + name)] };
  [
    { record: 'replica:inference_requests_in_flight:sum', expr: ofReplica(q.inFlight(named)) + '\n' },
    {
      // More replicas do not help a request that waits for something else, such as a KV transfer.
      record: 'replica:inference_requests_waiting:sum',
      expr: '%s or %s\n' % [gauge('num_requests_waiting_by_reason', ['waiting_reason="capacity"']), gauge('num_requests_waiting')],
    },
    {
      // 0 for a replica that has been seen to be idle. It is busy if it holds requests, if it is too new to tell, or if requests
      // have come and gone between scrapes. Those are counted in tokens where there are any, since a health check's few are no work.
      record: 'replica:inference_busy:bool',
      expr: |||
        group by (%(replica)s) (
          %(inFlight)s > 0
          or
          %(inFlight)s unless %(inFlight)s offset 1m
          or
          %(inFlight)s and (%(madeTokens)s or %(succeeded)s > 0 unless %(promptTokens)s)
        )
        or
        0 * %(inFlight)s
      ||| % {
        replica: replica,
        inFlight: 'replica:inference_requests_in_flight:sum',
        madeTokens: std.join(' or ', [grew(name + '_total') + ' >= 50' for name in ['progress', 'prompt_tokens', 'generation_tokens', 'forwarded_tokens']]),
        succeeded: grew('request_success_total'),
        promptTokens: gauge('prompt_tokens_total'),
      },
    },
    // The next two are for an engine's outputs, as the objective is. With speculative decoding an output has several tokens.
    {
      record: 'replica:inference_output_seconds:mean',
      expr: '%s / %s or %s / (%s > 0)\n' % [
        lately('inter_token_latency_seconds_sum'),
        outputs,
        lately('decode_time_seconds_total'),
        lately('generation_tokens_total'),
      ],
    },
    {
      record: 'replica:inference_output_seconds:unloaded',
      expr: '%(perToken)s * (1 + %(accepted)s / %(outputs)s) or %(perToken)s\n' % {
        perToken: gauge('unloaded_time_per_token_seconds'),
        accepted: lately('spec_decode_accepted_tokens_total'),
        outputs: outputs,
      },
    },
    {
      // With an objective for the time between tokens, a replica is full once its mean reaches that.
      record: 'replica:inference_capacity_usage:sum',
      expr: |||
        (1 - %(floor)s / %(mean)s) / (1 - %(floor)s / %(objective)s > 0) > %(usage)s
        or
        %(usage)s
      ||| % {
        usage: ofReplica('%s or %s' % [q.unified(name, named) for name in ['capacity_usage_1m_ratio', 'capacity_usage_ratio']]),
        objective: 'max by (%s) (%s)' % [replica, q.unified('objective_threshold_seconds', named + ['objective="inter_token_latency"'])],
        floor: 'replica:inference_output_seconds:unloaded',
        mean: 'replica:inference_output_seconds:mean',
      },
    },
    total('inference_requests_in_flight:sum'),
    total('inference_requests_waiting:sum'),
    {
      // A busy replica with no estimate counts as the mean of the busy ones that have one, and an idle one as 0.
      record: 'deployment:inference_capacity_usage:sum',
      expr: |||
        avg by (%(deployment)s) (%(usage)s > 0) * count by (%(deployment)s) (%(usage)s > 0 or (%(busy)s == 1 unless %(usage)s))
        or
        max by (%(deployment)s) %(busy)s == 0
      ||| % { deployment: deployment, usage: held('replica:inference_capacity_usage:sum'), busy: held('replica:inference_busy:bool') },
    },
    {
      record: 'deployment:inference_replicas_needed:sum',
      expr: 'deployment:inference_capacity_usage:sum / %s\n' % config.inferenceTargetUsage,
    },
  ]
