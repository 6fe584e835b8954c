{{- define "inference-exporter.files" -}}
{{- $config := include "inference-exporter.config" . | fromJson -}}
data:
  config.yml: |
    {{- with omit $config "gpus" }}{{ toYaml . | nindent 4 }}{{ end }}
    {{- with $config.gpus }}
    gpus:
      {{- with omit . "price_per_hour" }}{{ toYaml . | nindent 6 }}{{ end }}
      {{- /* The first price that fits counts, and Helm sorts keys, which would put "*" first. */}}
      {{- $prices := list }}
      {{- range $pattern, $price := .price_per_hour }}
      {{- $prices = append $prices (printf "%04d%s: %s" (len $pattern) (toJson $pattern) (toJson $price)) }}
      {{- end }}
      price_per_hour:
        {{- range sortAlpha $prices | reverse }}
        {{ substr 4 -1 . }}
        {{- end }}
    {{- else }}
    # To read the node's GPU exporter, which needs a hostPort or the host's network:
    # gpus: {url: "${HOST_IP}:9400"}
    {{- end }}
  {{- with .Values.mappings }}
  mappings.yml: {{ toJson . }}
  {{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "inference-exporter.name" . }}
  {{- include "inference-exporter.metadata" (list . (dict "namespace" .Release.Namespace)) }}
{{ include "inference-exporter.files" . }}
