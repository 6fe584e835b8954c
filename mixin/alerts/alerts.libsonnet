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

  local group(name, files) = {
    name: name,
    rules: [
      {
        alert: alert.name,
        expr: alert.expr,
        'for': alert.pending,
        labels: { severity: alert.severity },
        annotations: {
          summary: alert.summary,
          description: alert.description,
          runbook_url: config.inferenceRunbookURLPattern % std.asciiLower(alert.name),
          dashboard_url: dashboardURL(alert.subject),
        },
      }
      for alerts in files
      for alert in alerts(config, q)
    ],
  },

  prometheusAlerts+:: {
    groups+: [
      group('inference-exporter-engines', [
        import 'availability.libsonnet',
        import 'requests.libsonnet',
        import 'capacity.libsonnet',
      ]),
      group('inference-exporter-slo', [import 'slo.libsonnet']),
      group('inference-exporter-gpus', [import 'gpus.libsonnet']),
      group('inference-exporter', [import 'exporter.libsonnet']),
    ],
  },
}
