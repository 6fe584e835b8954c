local subject = import 'subjects.libsonnet';

function(config, q)
  local requests = q.unified('time_to_first_token_seconds_count');
  // The short window ends the alert soon after the trouble does.
  local burn(speed, factor, long, short, pending) = {
    name: 'InferenceLatencySLO%sBurn' % speed,
    expr: |||
      model:inference_slo_misses:ratio_rate%(long)s > %(factor)g * %(budget)s
      and
      model:inference_slo_misses:ratio_rate%(short)s > %(factor)g * %(budget)s
      and
      sum by (%(by)s) (increase(%(measured)s[%(long)s]) and ignoring (le) last_over_time(%(bucket)s[%(long)s])) >= %(floor)d
    ||| % {
      long: long,
      short: short,
      factor: factor,
      budget: q.sloBudget,
      by: q.list(q.latencyLabels),
      measured: requests,
      bucket: q.sloBucket(),
      floor: config.inferenceSLOMinRequests,
    },
    pending: pending,
    severity: 'critical',
    summary: 'A model is missing its objective for time to first token.',
    description: 'Over %s, {{ $value | humanizePercentage }} of requests to %s waited more than %ss for a first token.' % [long, subject.model, q.sloSeconds],
  };
  [
    burn('Fast', 14.4, '1h', '5m', '2m'),
    burn('Slow', 6, '6h', '30m', '15m'),
    {
      name: 'InferenceLatencySLOUnmeasurable',
      expr: |||
        group by (%s) (
          %s
          unless ignoring (le)
          %s
        )
      ||| % [q.list(q.modelLabels + ['runtime']), requests, q.sloBucket()],
      pending: '15m',
      severity: 'info',
      summary: 'The latency objective is not a bucket bound of an engine.',
      description: 'The buckets of %s have no bound at %ss, so the burn alerts leave those requests out.' % [subject.model, q.sloSeconds],
    },
  ]
