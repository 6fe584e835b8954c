{{/* The name of the release's objects. It is also a label's value, and so at most 63 characters. */}}
{{- define "inference-exporter.name" -}}
{{- $name := .Release.Name -}}
{{- if not (contains .Chart.Name $name) -}}
{{- $name = printf "%s-%s" $name .Chart.Name -}}
{{- end -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* Not empty if the exporter asks this cluster for pods, as its own service account. */}}
{{- define "inference-exporter.watchesPods" -}}
{{- with .Values.config.kubernetes -}}
{{- if not .kubeconfig }}true{{ end -}}
{{- end -}}
{{- end -}}

{{/* The namespace, labels and annotations of an optional object, from its section of the values. */}}
{{- define "inference-exporter.optionalMetadata" -}}
{{- range $key := list "namespace" "labels" "annotations" }}
{{- with get $ $key }}
  {{- dict $key . | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}
