local subjects = import 'subjects.libsonnet';

function(config, q)
  local objectives = (import '../lib/objectives.libsonnet')(config, q);
  local labels = q.deploymentLabels + ['served_model_name'] + q.bucketLabels;
  local sum(count, window) = 'sum by (%s) (deployment:inference_objective_%s:increase%s)' % [q.list(labels + ['objective']), count, window];
  local missed(window) = '%s\n/\n%s' % [sum('misses', window), sum('observations', window)];
  // The short window ends the alert soon after the trouble does.
  // The floor is also held against requests, since one answer has hundreds of gaps between tokens.
  // SGLang has first tokens only of streams.
  local burn(speed, factor, long, short, pending) = {
    name: 'InferenceLatencySLO%sBurn' % speed,
    expr: |||
      %(missedLong)s > %(factor)g * %(budget)s
      and
      %(missedShort)s > %(factor)g * %(budget)s
      and
      %(observations)s >= %(floor)s
      and ignoring (objective)
      (sum by (%(by)s) (increase(%(requests)s[%(long)s])) >= %(floor)s or sum by (%(by)s) (increase(%(ended)s[%(long)s])) >= %(floor)s)
    ||| % {
      missedLong: missed(long),
      missedShort: missed(short),
      observations: sum('observations', long),
      requests: objectives.requests(),
      ended: q.unified('e2e_request_latency_seconds_count'),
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
    description: 'Over %s, %s missed its objective for {{ $labels.objective }} at least {{ $value | humanizePercentage }} of the time.' % [
      long,
      self.subject.text,
    ],
  };
  [
    burn('Fast', 14.4, '1h', '5m', '2m'),
    burn('Slow', 6, '6h', '30m', '15m'),
    {
      name: 'InferenceLatencySLOUndecided',
      // By runtime, since each has its own bounds, which the labels lower_bound and upper_bound repeat.
      // Under the first bound every good latency is undecided, so there the mean must be over the threshold too.
      expr: |||
        (
          %(undecided)s / %(observations)s > 0
          and
          (%(undecided)s + %(misses)s) / %(observations)s > %(budget)s
          and
          %(observations)s >= %(floor)s
          unless
          (sum by (%(by)s) (%(seconds)s) / %(observations)s <= max by (%(by)s) (%(threshold)s) unless on (%(by)s) %(lower)s)
        )
        * on (%(by)s) group_left (lower_bound, upper_bound)
        topk by (%(by)s) (1, sgn(
          count_values by (%(by)s) ("upper_bound", %(upper)s)
          * on (%(by)s) group_left (lower_bound)
          topk by (%(by)s) (1, count_values by (%(by)s) ("lower_bound", %(lower)s))
          or on (%(by)s)
          count_values by (%(by)s) ("upper_bound", %(upper)s)
          or on (%(by)s)
          count_values by (%(by)s) ("lower_bound", %(lower)s)
        ))
      ||| % {
        local recorded(count) = 'deployment:inference_objective_%s:increase30m' % count,
        undecided: recorded('undecided'),
        misses: recorded('misses'),
        observations: recorded('observations'),
        seconds: objectives.counted('latency_seconds', '30m'),
        threshold: q.latest(q.unified('objective_threshold_seconds')),
        lower: q.latest(q.unified('objective_lower_bound_seconds')),
        upper: q.latest(q.unified('objective_bound_seconds')),
        by: q.list(q.deploymentLabels + ['served_model_name', 'runtime', 'objective']),
        budget: objectives.budget,
        floor: config.inferenceSLOMinRequests,
      },
      pending: '10m',
      severity: 'warning',
      subject: subjects.model,
      summary: "An engine's buckets cannot tell whether a latency objective is met.",
      description: '{{ $value | humanizePercentage }} of the latencies of %s may have missed the objective for {{ $labels.objective }}.' % self.subject.text
                   + ' Set it to a threshold that the engine can judge: {{ with $labels.lower_bound }}{{ . }}s{{ end }}'
                   + '{{ if and $labels.lower_bound $labels.upper_bound }} or {{ end }}{{ with $labels.upper_bound }}{{ . }}s{{ end }}.',
    },
    {
      name: 'InferenceLatencySLOUnmeasurable',
      // Some runtimes have no histogram before their first request, and a prefill server needs none.
      expr: |||
        group by (%s) (
          (%s unless %s and on (%s) max_over_time(deployment:inference_serving:bool[1h]) == 1)
          or
          (%s unless ignoring (le) (%s unless ignoring (le, bounds) %s) unless ignoring (objective) %s)
        )
      ||| % [
        q.list(q.deploymentLabels + ['runtime', 'objective']),
        q.unified('objective_threshold_seconds', ['engine_role!="prefill"']),
        q.unified('objective_bound_seconds'),
        q.list(q.deploymentLabels),
        objectives.requests(),
        objectives.bucket(),
        objectives.estimated(),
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
