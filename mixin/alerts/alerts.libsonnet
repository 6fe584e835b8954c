{
  local config = (import '../lib/settings.libsonnet')($._config),
  local q = (import '../lib/promql.libsonnet')(config),

  local dashboardURL(subject) =
    local places = if subject.dashboard == 'exporter' then {} else { [label]: label for label in q.placeLabels };
    local variables = places + subject.variables;
    '%s/d/inference-%s?from=now-3h' % [std.rstripChars(config.inferenceGrafanaURL, '/'), subject.dashboard] + std.join('', [
      '{{ with $labels.%s }}&var-%s={{ urlquery . }}{{ end }}' % [variables[name], name]
      for name in std.objectFields(variables)
    ]),

  // A link with no address would lead nowhere, so it is left out.
  local links(alert) = {
    [if config.inferenceRunbookURLPattern != '' then 'runbook_url']: std.strReplace(config.inferenceRunbookURLPattern, '%s', std.asciiLower(alert.name)),
    [if config.inferenceGrafanaURL != '' then 'dashboard_url']: dashboardURL(alert.subject),
  },

  local changesTo(alert) =
    local unchanged = { enabled: true, 'for': alert.pending, labels: {} };
    local changes = unchanged + std.get(config.inferenceAlerts, alert.name, {});
    assert std.objectFields(changes) == std.objectFields(unchanged) : 'inferenceAlerts.%s takes only enabled, for and labels' % alert.name;
    changes,

  local labelsOf(alert) =
    local labels = { severity: alert.severity } + config.inferenceAlertLabels + changesTo(alert).labels;
    local merging = [name for name in q.identifyingLabels if name in labels];
    assert merging == [] : 'the label %s tells alerts apart, so setting it would merge them and make their rules fail' % merging[0];
    labels,

  local rule(alert) = {
    alert: alert.name,
    expr: alert.expr,
    'for': changesTo(alert)['for'],
    labels: labelsOf(alert),
    annotations: links(alert) + {
      summary: alert.summary,
      // Many descriptions repeat the wait.
      description: (alert { pending: changesTo(alert)['for'] }).description,
    },
  },

  local group(name, files) = { name: name, alerts: [alert for alerts in files for alert in alerts(config, q)] },
  local groups = [
    group('inference-exporter-engines', [
      import 'availability.libsonnet',
      import 'requests.libsonnet',
      import 'capacity.libsonnet',
    ]),
    group('inference-exporter-slo', [import 'slo.libsonnet']),
    group('inference-exporter-gpus', [import 'gpus.libsonnet']),
    group('inference-exporter', [import 'exporter.libsonnet']),
  ],
  local unknown = std.setDiff(std.objectFields(config.inferenceAlerts), std.set([alert.name for group in groups for alert in group.alerts])),

  prometheusAlerts+:: {
    assert unknown == [] : 'inferenceAlerts: there is no alert named %s' % unknown[0],
    groups+: [
      { name: group.name, rules: rules }
      for group in groups
      for rules in [[rule(alert) for alert in group.alerts if changesTo(alert).enabled]]
      if rules != []
    ],
  },
}
