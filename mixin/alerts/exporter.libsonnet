local subjects = import 'subjects.libsonnet';

function(config, q) [
  {
    name: 'InferenceExporterAbsent',
    // Sidecars leave discovery with their models, so none is left once every model is scaled to zero.
    expr: |||
      absent(%(up)s == 1)
      unless on ()
      (fleet:inference_serving:bool == 0 unless on () %(up)s)
    ||| % { up: q.series('up') },
    pending: '10m',
    severity: 'critical',
    subject: subjects.exporter,
    summary: 'Prometheus reaches no inference exporter.',
    description: 'No exporter has been scraped for %s, so no alert on an engine can fire.' % self.pending,
  },
  {
    name: 'InferenceExporterDown',
    expr: '%s == 0\n' % q.series('up'),
    pending: '10m',
    severity: 'warning',
    subject: subjects.exporter,
    summary: 'Prometheus cannot scrape an inference exporter.',
    description: self.subject.text + ' has failed every scrape for %s, so its engines are not watched.' % self.pending,
  },
  {
    name: 'InferenceExporterReloadFailed',
    expr: '%s == 0\n' % q.own('config_last_reload_successful'),
    pending: '10m',
    severity: 'warning',
    subject: subjects.exporter,
    summary: 'An exporter refused its new configuration.',
    description: self.subject.text + ' runs on its previous configuration, and would not start with the present one.',
  },
  {
    name: 'InferenceExporterDiscoveryStale',
    expr: '%s > %s\n' % [q.own('discovery_age_seconds'), config.inferenceDiscoveryStaleSeconds],
    pending: '5m',
    severity: 'warning',
    subject: subjects.exporter,
    summary: 'An exporter cannot refresh its list of engines.',
    description: self.subject.text + ' last confirmed its {{ $labels.discovery }} targets {{ $value | humanizeDuration }} ago.',
  },
  {
    name: 'InferenceEngineSkipped',
    expr: '%s > 0\n' % q.own('discovery_skipped', ['reason="invalid"']),
    pending: '10m',
    severity: 'warning',
    subject: subjects.exporter,
    summary: 'Discovery has found an engine that it cannot scrape.',
    description: self.subject.text + ' skips {{ $value }} of the engines that {{ $labels.discovery }} discovery has found, so no alert watches them.'
                 + ' Its status page lists them, and says how to fix each.',
  },
  {
    name: 'InferenceExporterOrphanLeft',
    expr: '%s > %s\n' % [q.own('cleanup_orphan_age_seconds'), config.inferenceCleanupOverdueSeconds],
    pending: '5m',
    severity: 'warning',
    subject: subjects.exporter,
    summary: 'A workload that GPUStack no longer expects is still there.',
    description: self.subject.text + ' has seen {{ $labels.workload }} as an orphan for {{ $value | humanizeDuration }}.',
  },
  {
    name: 'InferenceExporterCleanupBlind',
    // Not the timestamp's age, which says nothing of an exporter that has never had a good pass.
    expr: |||
      increase(%(failed)s[%(window)ss]) > 0
      unless
      changes(%(good)s[%(window)ss]) > 0
    ||| % {
      failed: q.own('cleanup_spoilt_passes_total'),
      good: q.own('cleanup_last_good_pass_timestamp_seconds'),
      window: config.inferenceCleanupOverdueSeconds,
    },
    pending: '15m',
    severity: 'warning',
    subject: subjects.exporter,
    summary: 'An exporter cannot look for orphans.',
    description: 'Every recent cleanup pass of exporter {{ $labels.instance }} failed, so it neither reports nor deletes orphans.',
  },
]
