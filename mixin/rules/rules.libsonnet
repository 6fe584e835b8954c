{
  local config = (import '../lib/settings.libsonnet')($._config),
  local q = (import '../lib/promql.libsonnet')(config),
  local group(name, rules) = { name: name, rules: rules(config, q) },

  prometheusRules+:: {
    groups+: [
      group('inference-exporter-models.rules', import 'autoscaling.libsonnet'),
      group('inference-exporter-deployments.rules', import 'deployments.libsonnet'),
      group('inference-exporter-availability.rules', import 'availability.libsonnet'),
      group('inference-exporter-engines.rules', import 'engines.libsonnet'),
      group('inference-exporter-slo.rules', import 'slo.libsonnet'),
      group('inference-exporter-gpus.rules', import 'gpus.libsonnet'),
    ],
  },
}
