{{- $name := include "inference-exporter.name" . -}}
{{- $kind := include "inference-exporter.kind" . -}}
{{- $prefix := (include "inference-exporter.mixinSettings" . | fromJson).inferenceMetricPrefix -}}
{{- /* The PodMonitor relies on the first three labels. The chart's version is left out, so that it alone restarts no pod. */ -}}
{{- $labels := merge (include "inference-exporter.selectorLabels" . | fromYaml) (dict "inference-exporter/monitored" "true" "inference-exporter/kind" $kind) -}}
{{- $labels = merge $labels (.Values.podLabels | default dict) (omit (include "inference-exporter.labels" . | fromYaml) "helm.sh/chart") -}}
{{- /* The checksum rolls the pods when the config changes. */ -}}
{{- $annotations := dict "checksum/config" (include "inference-exporter.files" . | sha256sum) -}}
{{- $pod := pick .Values "hostNetwork" "hostPID" "nodeSelector" "affinity" "priorityClassName" "imagePullSecrets" -}}
{{- $_ := set $pod "securityContext" .Values.podSecurityContext -}}
{{- range .Values.tolerations -}}
{{- if or .key (eq $kind "DaemonSet") }}{{ $_ := set $pod "tolerations" (append ($pod.tolerations | default list) .) }}{{ end -}}
{{- end -}}
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- include "inference-exporter.metadata" (list . (dict "namespace" .Release.Namespace)) }}
spec:
  {{- if eq $kind "Deployment" }}
  # A second exporter would scrape every engine again, even if only during an update.
  replicas: 1
  strategy: {type: Recreate}
  {{- else if .Values.updateStrategy }}
  updateStrategy: {{- toYaml .Values.updateStrategy | nindent 4 }}
  {{- end }}
  selector:
    matchLabels: {{- include "inference-exporter.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml $labels | nindent 8 }}
      annotations:
        {{- merge $annotations .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "inference-exporter.serviceAccountName" . }}
      automountServiceAccountToken: {{ include "inference-exporter.watchesPods" . | default "false" }}
      {{- if .Values.hostNetwork }}
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key, $value := $pod }}
      {{- with $value }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: inference-exporter
          image: {{ print .Values.image.repository ":" .Values.image.tag | toYaml }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/inference_exporter/config.yml
            {{- if .Values.mappings }}
            - --mappings.file=/etc/inference_exporter/mappings.yml
            {{- end }}
            {{- if ne $prefix "gpustack:" }}
            - {{ print "--metrics.prefix=" $prefix | quote }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: HOST_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: exporter, containerPort: 10152}
          {{- pick .Values "livenessProbe" "readinessProbe" "resources" "securityContext" | toYaml | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/inference_exporter, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
