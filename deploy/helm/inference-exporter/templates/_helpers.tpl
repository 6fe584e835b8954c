{{/*
`helm upgrade --reuse-values` keeps the defaults of the chart that was installed. So every template must
also work when a value is missing.
*/}}

{{/* The name of the release's objects. It is also a label's value, and so at most 63 characters. */}}
{{- define "inference-exporter.name" -}}
{{- $name := .Release.Name -}}
{{- $chart := .Values.nameOverride | default .Chart.Name | lower -}}
{{- if not (contains $chart $name) -}}
{{- $name = printf "%s-%s" $name $chart -}}
{{- end -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "inference-exporter.kind" -}}
{{- .Values.kind | default "DaemonSet" -}}
{{- end -}}

{{- define "inference-exporter.serviceAccountName" -}}
{{- (.Values.serviceAccount).name | default (include "inference-exporter.name" .) -}}
{{- end -}}

{{/* A DaemonSet's selector cannot be changed by an upgrade, so this must stay as it is. */}}
{{- define "inference-exporter.selectorLabels" -}}
app.kubernetes.io/name: {{ include "inference-exporter.name" . | quote }}
{{- end -}}

{{- define "inference-exporter.labels" -}}
{{- $version := .Values.image.tag | splitList "@" | first | trunc 63 -}}
{{- $standard := dict
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/version" (regexReplaceAll "^[^a-zA-Z0-9]+|[^a-zA-Z0-9]+$" $version "" | default .Chart.AppVersion)
  "app.kubernetes.io/component" "metrics"
  "app.kubernetes.io/part-of" .Chart.Name
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") -}}
{{- merge (include "inference-exporter.selectorLabels" . | fromYaml) (.Values.commonLabels | default dict) $standard | toYaml -}}
{{- end -}}

{{/* An object's namespace, labels and annotations. It takes the root, and a section of the values or a dict with those keys. */}}
{{- define "inference-exporter.metadata" -}}
{{- $root := index . 0 -}}
{{- $own := index . 1 -}}
{{- $metadata := dict "labels" (merge dict ($own.labels | default dict) (include "inference-exporter.labels" $root | fromYaml)) -}}
{{- range $key := list "namespace" "annotations" -}}
{{- with get $own $key }}{{ $_ := set $metadata $key . }}{{ end -}}
{{- end -}}
{{- toYaml $metadata | nindent 2 -}}
{{- end -}}

{{/* The exporter's config. A Deployment is for fixed targets, so it leaves out the default discovery of its own node's pods. */}}
{{- define "inference-exporter.config" -}}
{{- $nodeDiscovery := dict "selector" "inference-exporter/discover=true" "node" "${NODE_NAME}" -}}
{{- $unwanted := and (eq (include "inference-exporter.kind" .) "Deployment") (deepEqual .Values.config.kubernetes $nodeDiscovery) -}}
{{- omit .Values.config (ternary "kubernetes" "" (or $unwanted (not .Values.config.kubernetes))) | toJson -}}
{{- end -}}

{{/* Not empty if the exporter lists this cluster's pods, as its own service account. */}}
{{- define "inference-exporter.watchesPods" -}}
{{- with (include "inference-exporter.config" . | fromJson).kubernetes -}}
{{- if not .kubeconfig }}true{{ end -}}
{{- end -}}
{{- end -}}
