{{- if .Values.dashboards.enabled }}
{{- $settings := include "inference-exporter.mixinSettings" . | fromJson }}
{{- range $path, $_ := .Files.Glob "generated/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "inference-exporter.name" $ }}-dashboard-{{ base $path | trimPrefix "inference-" | trimSuffix ".json" }}
  {{- include "inference-exporter.metadata" (list $ $.Values.dashboards) }}
data:
  {{ base $path }}: |
    {{- include "inference-exporter.fillIn" (list $settings ($.Files.Get $path)) | trim | nindent 4 }}
{{- end }}
{{- end }}
