{
  local q = (import '../lib/promql.libsonnet')($._config),
  local g = (import '../lib/grafana.libsonnet')($._config, q),
  local view = (import '../lib/view.libsonnet')($._config, q),
  local objectives = (import '../lib/objectives.libsonnet')($._config, q),

  grafanaDashboards+:: {
    'inference-fleet.json': (import 'fleet.libsonnet')(g, q, view),
    'inference-model.json': (import 'model.libsonnet')(g, q, view, objectives),
    'inference-instance.json': (import 'instance.libsonnet')(g, q, view),
    'inference-gpus.json': (import 'gpus.libsonnet')($._config, g, q, view),
    'inference-exporter.json': (import 'exporter.libsonnet')(g, q, view),
  },
}
