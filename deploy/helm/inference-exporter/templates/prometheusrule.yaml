{{- if .Values.prometheusRule.enabled -}}
# For the Prometheus Operator: the mixin's recording rules and alerts.
# It needs whatever labels your Prometheus's ruleSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "inference-exporter.name" . }}
  {{- include "inference-exporter.optionalMetadata" .Values.prometheusRule }}
spec:
  groups:
    {{- range $path, $_ := .Files.Glob "generated/*.yml" }}
    {{- ($.Files.Get $path | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
