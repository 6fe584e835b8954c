image:
  repository: inference-exporter
  tag: local
  pullPolicy: IfNotPresent
imagePullSecrets: []
config:
  kubernetes:
    selector: inference-exporter/discover=true
    node: ${NODE_NAME}
mappings: ""
podMonitor:
  enabled: false
  namespace: ""
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}
dashboards:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
rbac:
  create: true
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {operator: Exists, effect: NoSchedule}
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
hostNetwork: false
hostPID: false
resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 512Mi}
securityContext:
  runAsNonRoot: true
  runAsUser: 65534
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
livenessProbe:
  httpGet: {path: /-/healthy, port: exporter}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /-/ready, port: exporter}
  timeoutSeconds: 5
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
