local subjects = import 'subjects.libsonnet';

function(config, q)
  local objectives = (import '../lib/objectives.libsonnet')(config, q);
  local labels = q.deploymentLabels + ['served_model_name'] + q.bucketLabels;
  local sum(count, window) = 'sum by (%s) (deployment:inference_objective_%s:increase%s)' % [q.list(labels + ['objective']), count, window];
  local missed(window) = '%s\n/\n%s' % [sum('misses', window), sum('observations', window)];
  // The short window ends the alert soon after the trouble does.
  // The floor is also held against requests, since one answer has hundreds of gaps between tokens.
  local burn(speed, factor, long, short, pending) = {
    name: 'InferenceLatencySLO%sBurn' % speed,
    expr: |||
      %(missedLong)s > %(factor)g * %(budget)s
      and
      %(missedShort)s > %(factor)g * %(budget)s
      and
      %(observations)s >= %(floor)d
      and ignoring (objective)
      sum by (%(by)s) (increase(%(requests)s[%(long)s])) >= %(floor)d
    ||| % {
      missedLong: missed(long),
      missedShort: missed(short),
      observations: sum('observations', long),
      requests: objectives.requests(),
      long: long,
      factor: factor,
      budget: objectives.budget,
      by: q.list(labels),
      floor: config.inferenceSLOMinRequests,
    },
    pending: pending,
    severity: 'critical',
    subject: subjects.model,
    summary: 'A model is missing a latency objective.',
    description: 'Over %s, %s missed its objective for {{ $labels.objective }} {{ $value | humanizePercentage }} of the time.' % [
      long,
      self.subject.text,
    ],
  };
  [
    burn('Fast', 14.4, '1h', '5m', '2m'),
    burn('Slow', 6, '6h', '30m', '15m'),
    {
      name: 'InferenceLatencySLOUnmeasurable',
      // Some runtimes have no histogram before their first request, and a prefill server needs none.
      expr: |||
        group by (%s) (
          (%s unless %s and on (%s) max_over_time(deployment:inference_serving:bool[1h]) == 1)
          or
          (%s unless ignoring (le) %s unless ignoring (objective) %s)
        )
      ||| % [
        q.list(q.deploymentLabels + ['runtime', 'objective']),
        q.unified('objective_threshold_seconds', ['engine_role!="prefill"']),
        q.unified('objective_bound_seconds'),
        q.list(q.deploymentLabels),
        objectives.requests(),
        objectives.bucket(),
        objectives.ownThreshold(),
      ],
      pending: '15m',
      severity: 'info',
      subject: subjects.model,
      summary: "An engine's buckets cannot measure a latency objective.",
      description: 'The buckets of %s have no bound for {{ or $labels.objective "%ss" }}, so the burn alerts leave those requests out.' % [
        self.subject.text,
        objectives.seconds,
      ],
    },
  ]
