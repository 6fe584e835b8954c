{{- $name := include "inference-exporter.name" . -}}
{{- $account := include "inference-exporter.serviceAccountName" . -}}
{{- if dig "create" true (.Values.serviceAccount | default dict) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  {{- include "inference-exporter.metadata" (list . (dict "namespace" .Release.Namespace "annotations" (.Values.serviceAccount).annotations)) }}
{{- end }}
{{- if and .Values.rbac.create (include "inference-exporter.watchesPods" .) }}
{{- /* A Role in each namespace that the config names, or else one ClusterRole. */}}
{{- range $namespace := .Values.config.kubernetes.namespaces | default (list "") | uniq }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- include "inference-exporter.metadata" (list $ (dict "namespace" $namespace)) }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- include "inference-exporter.metadata" (list $ (dict "namespace" $namespace)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
