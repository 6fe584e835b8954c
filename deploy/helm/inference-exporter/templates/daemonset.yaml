{{- $name := include "inference-exporter.name" . -}}
{{- $labels := dict "app.kubernetes.io/name" $name "inference-exporter/monitored" "true" -}}
{{- /* The checksum rolls the pods when the config changes. */ -}}
{{- $annotations := dict "checksum/config" (include (print .Template.BasePath "/configmap.yaml") . | sha256sum) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  template:
    metadata:
      labels:
        {{- merge $labels .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge $annotations .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- if not (include "inference-exporter.watchesPods" .) }}
      automountServiceAccountToken: false
      {{- end }}
      {{- if .Values.hostNetwork }}
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "hostNetwork" "hostPID" "nodeSelector" "tolerations" "affinity" "priorityClassName" "imagePullSecrets" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: inference-exporter
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/inference_exporter/config.yml
            {{- if .Values.mappings }}
            - --mappings.file=/etc/inference_exporter/mappings.yml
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
