{{- if (.Values.networkPolicy).enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "inference-exporter.name" . }}
  {{- include "inference-exporter.metadata" (list . (dict "namespace" .Release.Namespace)) }}
spec:
  podSelector:
    matchLabels: {{- include "inference-exporter.selectorLabels" . | nindent 6 }}
  # Egress is allowed here too, so that the exporter works in a namespace that denies everything by default.
  policyTypes: [Ingress, Egress]
  ingress: {{- .Values.networkPolicy.ingress | default (list (dict "ports" (list (dict "port" 10152)))) | toYaml | nindent 4 }}
  egress: {{- .Values.networkPolicy.egress | default (list dict) | toYaml | nindent 4 }}
{{- end }}
