// Engines and models that do not answer, or keep going down.
local subjects = import 'subjects.libsonnet';

function(config, q)
  // The share of the time that a series is 0, where that is much and a second one, with its labels, has fallen more than once.
  local flapping(up, falling) = |||
    1 - avg_over_time(%(up)s[%(window)s]) > %(ratio)s
    and
    resets(%(falling)s[%(restartWindow)s]) >= 2
    and
    %(up)s
  ||| % {
    up: up,
    falling: falling,
    window: config.inferenceCrashLoopWindow,
    ratio: config.inferenceCrashLoopDownRatio,
    restartWindow: config.inferenceRestartWindow,
  };
  local terms = { target: q.list(q.targetLabels), deployment: q.list(q.deploymentLabels) };
  // Each cold start of such a model looks like one more crash.
  local unlessScaledToZero = |||
    unless on (%s)
    last_over_time(deployment:inference_scaled_to_zero:bool[%s])
  ||| % [terms.deployment, config.inferenceCrashLoopWindow];
  [
    {
      name: 'InferenceModelDown',
      // The second part is for a Prometheus that was given the alerts and not the recording rules.
      expr: |||
        deployment:inference_up:bool == 0
        or
        (max by (%(deployment)s) (%(named)s) == 0 unless on () deployment:inference_up:bool)
      ||| % terms { named: q.reachable(['model_name!=""']) },
      pending: config.inferenceTargetDownFor,
      severity: 'critical',
      subject: subjects.unreachableModel,
      summary: 'No replica of a model answers.',
      description: 'Every replica of %s has been down or gone for %s.' % [self.subject.text, self.pending],
    },
    {
      name: 'InferenceModelCrashLooping',
      expr: flapping('deployment:inference_up:bool', 'deployment:inference_alive:bool') + unlessScaledToZero,
      pending: '0m',
      severity: 'critical',
      subject: subjects.unreachableModel,
      summary: 'A model keeps coming up and going down again.',
      description: 'No replica of %s answered for {{ $value | humanizePercentage }} of the last %s.' % [
        self.subject.text,
        config.inferenceCrashLoopWindow,
      ],
    },
    {
      name: 'InferenceTargetDown',
      expr: '%s == 0\n' % q.reachable(),
      pending: config.inferenceTargetDownFor,
      severity: 'warning',
      subject: subjects.target,
      summary: 'The exporter cannot read an engine.',
      description: self.subject.text + ' has failed every scrape for %s.' % self.pending,
    },
    {
      name: 'InferenceMetricsUnreadable',
      expr: q.latest(q.own('target_unreadable')) + '\n',
      pending: '10m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine answers, but its metrics cannot be read.',
      description: self.subject.text + ' may be serving, but its metrics cannot be read, so no alert can see its requests.'
                   + " The exporter's status page says what to fix.",
    },
    {
      name: 'InferenceTargetFlapping',
      expr: flapping('replica:inference_up:bool', 'replica:inference_up:bool') + unlessScaledToZero,
      pending: '0m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine answers only now and then.',
      description: self.subject.text + ' failed {{ $value | humanizePercentage }} of its scrapes in the last %s.' % config.inferenceCrashLoopWindow,
    },
    {
      name: 'InferenceEngineRestarting',
      // The times that the counter rose. increase() would extrapolate, and a fall is the exporter's own restart.
      expr: |||
        changes(%(restarts)s[%(window)s]) - resets(%(restarts)s[%(window)s]) >= %(limit)s
        and
        %(restarts)s
      ||| % { restarts: q.own('target_restarts_total'), window: config.inferenceRestartWindow, limit: config.inferenceRestarts },
      pending: '0m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine keeps restarting.',
      description: self.subject.text + ' restarted {{ $value }} times in the last %s.' % config.inferenceRestartWindow,
    },
    {
      name: 'InferenceNothingMapped',
      expr: |||
        %(mapped)s == 0
        unless on (%(target)s)
        %(silent)s
      ||| % terms {
        mapped: q.own('target_mapped_families'),
        silent: q.own('target_info', ['runtime=~"%s"' % config.inferenceSilentWhenIdleRuntimes]),
      },
      pending: '15m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine answers, but none of its metrics is recognised.',
      description: self.subject.text + ' has no metric that the exporter recognises, so no alert can see its requests.',
    },
    {
      name: 'InferenceCoreMetricsMissing',
      expr: |||
        %(missing)s
        * on (%(target)s) group_left (runtime, runtime_version)
        topk by (%(target)s) (1, %(info)s)
      ||| % terms { missing: q.own('target_missing_family'), info: q.own('target_info') },
      pending: '15m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine has work, but lacks one of its core metrics.',
      description: self.subject.text + ' runs {{ $labels.runtime }} {{ or $labels.runtime_version "of an unknown version" }},'
                   + ' and does not report {{ $labels.family }}. A new version may have renamed that metric.',
    },
  ]
