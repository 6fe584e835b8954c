{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "generated/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "inference-exporter.name" $ }}-dashboard-{{ base $path | trimPrefix "inference-" | trimSuffix ".json" }}
  {{- include "inference-exporter.optionalMetadata" $.Values.dashboards }}
data:
  {{ base $path }}: |
    {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
