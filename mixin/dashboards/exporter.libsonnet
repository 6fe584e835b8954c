function(g, q, view)
  // A cluster or namespace may be on targets only, so they select nothing here.
  local selected = ['instance=~"$exporter"'];
  local series(name) = q.series(name, selected);
  local own(name) = q.own(name, selected);
  local all = view();
  local increase(name) = 'increase(%s[$__rate_interval])' % own(name);
  local by(operator, labels, expr, name=null) = view(per=labels).plain('%s by (%s) (%s)' % [operator, q.list(labels), expr], name);
  local largest(labels, expr) = view(per=labels).plain('topk(10, %s)' % expr);
  local needs(section) = g.whenEmpty('No exporter has %s configured.' % section);
  local watched = needs('file_sd, kubernetes or gpustack');

  g.dashboard('Exporter', 'The health of the exporters themselves: scrapes, discovery and cleanup.', [
    g.filter('exporter', 'Exporter', q.series('up'), 'instance'),
  ], [
    g.stat('Exporters up', 'Exporters that Prometheus can scrape.', 'short', all.plain('sum(%s)' % series('up'))),
    g.stat('Exporters down', 'Exporters that Prometheus cannot scrape.', 'short', all.plain('sum(1 - %s)' % series('up'))) + g.redFromOne,
    g.stat('Failed reloads',
           'Exporters that run on an older configuration than their files hold.',
           'short',
           all.plain('sum(1 - %s)' % own('config_last_reload_successful'))) + g.redFromOne,
    g.stat('Nothing mapped',
           'Targets that answer and fill no unified family.',
           'short',
           all.plain('sum(%s == bool 0)' % own('target_mapped_families'))) + g.redFromOne,
    g.stat(
      'GPUStack mappings stale',
      "Exporters that could not refresh the GPUStack server's mappings, and use the last good ones.",
      'short',
      all.plain('sum(1 - %s)' % own('gpustack_mappings_last_refresh_successful')),
    ) + g.redFromOne + g.whenEmpty('not in use'),
    g.stat('Versions', 'The releases that are running.', 'short', by('count', ['version'], own('build_info'))) + g.showName,

    g.row('Scrapes of engines'),
    g.graph('Failures by cause',
            "Failed scrapes. The exporter's status page says what to do about each.",
            'short',
            [by('sum', ['reason'], increase('target_failures_total'))]),
    g.graph('Slowest targets',
            'The ten longest scrapes.',
            's',
            [largest(['model_instance_name', 'instance'], own('target_scrape_duration_seconds'))]),
    g.graph('Dropped samples',
            'Samples left out of the last scrapes, by cause.',
            'short',
            [by('sum', ['reason'], own('target_dropped_samples'))]),

    g.row('Discovery'),
    g.graph('Targets found',
            'By source, before those found twice are merged.',
            'short',
            [by('sum', ['discovery'], own('discovery_targets'))],
            width=6),
    g.graph('Age of the target list',
            'The longest time since a source confirmed its targets.',
            's',
            [by('max', ['discovery'], own('discovery_age_seconds'))],
            width=6) + watched,
    g.graph('Failed refreshes',
            'A source that fails keeps its last targets.',
            'short',
            [by('sum', ['discovery'], increase('discovery_failures_total'))],
            width=6) + watched,
    g.graph('Registrations reaped',
            'Engines that registered and then fell silent.',
            'short',
            [by('sum', ['reason'], increase('registrations_reaped_total'))],
            width=6)
    + needs('registration'),

    g.row('Orphan cleanup'),
    g.graph('Orphans',
            'The ten workloads that GPUStack has not expected for longest.',
            's',
            [largest(['workload', 'instance'], own('cleanup_orphan_age_seconds'))])
    + g.whenEmpty('No orphans, or no exporter has cleanup configured.'),
    g.graph('Outcomes', 'A failed pass deletes nothing, and starts every grace period again.', 'short', [
      all.plain('sum(%s)' % increase('cleanup_deletions_total'), 'deleted'),
      all.plain('sum(%s)' % increase('cleanup_deletion_failures_total'), 'failed to delete'),
      all.plain('sum(%s)' % increase('cleanup_spoilt_passes_total'), 'failed passes'),
    ]) + needs('cleanup'),
    g.graph('Time since a good pass', 'The ten exporters that have gone longest without one.', 's', [
      largest(['instance'], 'time() - (%s > 0)' % own('cleanup_last_good_pass_timestamp_seconds')),
    ]) + g.whenEmpty('No good pass yet, or no exporter has cleanup configured.'),

    g.row('Process'),
    g.graph('CPU',
            'The ten busiest exporters, as a share of one core.',
            'percentunit',
            [largest(['instance'], 'rate(%s[$__rate_interval])' % series('process_cpu_seconds_total'))]),
    g.graph('Memory',
            'The ten largest exporters, by resident memory.',
            'bytes',
            [largest(['instance'], series('process_resident_memory_bytes'))]),
    g.graph('Module restarts',
            'Background parts that failed and were started again. Scraping goes on meanwhile.',
            'short',
            [by('sum', ['module'], increase('module_restarts_total'))])
    + g.whenEmpty('No exporter runs a background module.'),
  ])
