{{- if .Values.prometheusRule.enabled -}}
{{- $settings := include "inference-exporter.mixinSettings" . | fromJson -}}
{{- $rules := include "inference-exporter.fillIn" (list $settings (.Files.Get "generated/rules.yml" | fromYaml | toJson)) | fromJson -}}
# For the Prometheus Operator: the mixin's recording rules and alerts.
# It needs whatever labels your Prometheus's ruleSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "inference-exporter.name" . }}
  {{- include "inference-exporter.metadata" (list . .Values.prometheusRule) }}
spec:
  groups:
    {{- concat (include "inference-exporter.alertGroups" . | fromJsonArray) $rules.groups | toYaml | nindent 4 }}
{{- end }}
