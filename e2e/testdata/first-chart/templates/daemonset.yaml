{{- $name := printf "%s-inference-exporter" .Release.Name -}}
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ $name }}}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}, inference-exporter/monitored: "true"}
    spec:
      containers: [{name: inference-exporter, image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"}]
