{
  local config = (import '../lib/settings.libsonnet')($._config),
  local q = (import '../lib/promql.libsonnet')(config),
  local g = (import '../lib/grafana.libsonnet')(config, q),
  local view = (import '../lib/view.libsonnet')(config, q),
  local objectives = (import '../lib/objectives.libsonnet')(config, q),

  grafanaDashboards+:: {
    'inference-fleet.json': (import 'fleet.libsonnet')(g, q, view),
    'inference-model.json': (import 'model.libsonnet')(g, q, view, objectives),
    'inference-instance.json': (import 'instance.libsonnet')(g, q, view),
    'inference-gpus.json': (import 'gpus.libsonnet')(config, g, q, view),
    'inference-exporter.json': (import 'exporter.libsonnet')(g, q, view),
  },
}
