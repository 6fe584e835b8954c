// The rules and alerts as one object for the Prometheus Operator.
local mixin = import 'mixin.libsonnet';

{
  apiVersion: 'monitoring.coreos.com/v1',
  kind: 'PrometheusRule',
  metadata: { name: 'inference-exporter' },
  spec: { groups: mixin.prometheusRules.groups + mixin.prometheusAlerts.groups },
}
