{
  local q = (import '../lib/promql.libsonnet')($._config),

  local group(name, alerts) = {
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
          runbook_url: $._config.inferenceRunbookURLPattern % std.asciiLower(alert.name),
        },
      }
      for alert in alerts($._config, q)
    ],
  },

  prometheusAlerts+:: {
    groups+: [
      group('inference-exporter-engines', import 'engines.libsonnet'),
      group('inference-exporter-slo', import 'slo.libsonnet'),
      group('inference-exporter', import 'exporter.libsonnet'),
    ],
  },
}
