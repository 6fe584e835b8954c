{{- if .Values.podMonitor.enabled -}}
# For the Prometheus Operator: scrapes the sidecars and the DaemonSet, in every namespace.
# It needs whatever labels your Prometheus's podMonitorSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "inference-exporter.name" . }}
  {{- include "inference-exporter.optionalMetadata" .Values.podMonitor }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {inference-exporter/monitored: "true"}
  podMetricsEndpoints:
    - port: exporter
      interval: {{ .Values.podMonitor.interval }}
      # Keeps the engine's pod and namespace, which the DaemonSet's own would displace.
      honorLabels: true
      relabelings:
        # The job that the mixin selects.
        - {action: replace, targetLabel: job, replacement: inference_exporter}
{{- end }}
