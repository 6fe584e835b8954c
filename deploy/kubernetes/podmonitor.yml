# Generated from the Helm chart by `make generate`.
---
# For the Prometheus Operator: scrapes the chart's exporters and the sidecars, in every namespace.
# It needs whatever labels your Prometheus's podMonitorSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: inference-exporter
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: inference-exporter
    app.kubernetes.io/name: inference-exporter
    app.kubernetes.io/part-of: inference-exporter
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {inference-exporter/monitored: "true"}
  podMetricsEndpoints:
    - port: exporter
      interval: 15s
      scheme: http
      # Keeps the engine's pod and namespace, which the exporter's own would displace.
      honorLabels: true
      relabelings:
        # The job that the mixin selects.
        - {action: replace, targetLabel: job, replacement: inference_exporter}
        # A new pod has a new address and name, which would start new series and restart every alert's wait.
        # So the chart's exporters get an instance that lasts, and no pod label. A sidecar keeps both.
        - action: replace
          sourceLabels:
            - __meta_kubernetes_pod_label_inference_exporter_kind
            - __meta_kubernetes_namespace
            - __meta_kubernetes_pod_label_app_kubernetes_io_name
            - __meta_kubernetes_pod_node_name
          targetLabel: __tmp_exporter
        - {action: replace, sourceLabels: [__tmp_exporter], regex: "(?:DaemonSet|Deployment);.*", targetLabel: pod, replacement: ""}
        - {action: replace, sourceLabels: [__tmp_exporter], regex: "Deployment;(.+);(.+);.*", targetLabel: instance, replacement: $1/$2}
        # Only this release's DaemonSet gets the bare name of the node, since another release may run there too.
        - {action: replace, sourceLabels: [__tmp_exporter], regex: "DaemonSet;(.+);(.+);(.+)", targetLabel: instance, replacement: $1/$2/$3}
        - {action: replace, sourceLabels: [__tmp_exporter], regex: "DaemonSet;inference-exporter;inference-exporter;(.+)", targetLabel: instance, replacement: $1}

