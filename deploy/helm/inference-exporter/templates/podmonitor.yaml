{{- if .Values.podMonitor.enabled -}}
{{- $name := include "inference-exporter.name" . -}}
# For the Prometheus Operator: scrapes the chart's exporters and the sidecars, in every namespace.
# It needs whatever labels your Prometheus's podMonitorSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  {{- include "inference-exporter.metadata" (list . .Values.podMonitor) }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {inference-exporter/monitored: "true"}
  podMetricsEndpoints:
    - port: exporter
      {{- range $key := list "interval" "scrapeTimeout" "scheme" "tlsConfig" "metricRelabelings" }}
      {{- with get $.Values.podMonitor $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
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
        - {action: replace, sourceLabels: [__tmp_exporter], regex: "DaemonSet;{{ .Release.Namespace }};{{ $name }};(.+)", targetLabel: instance, replacement: $1}
        {{- with .Values.podMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
