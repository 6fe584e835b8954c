# Required. No image is published, so build one with `docker build`, push it to your registry, and name it here.
image:
  repository: ""
  tag: "" # To pin a digest, write TAG@sha256:DIGEST.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A DaemonSet runs an exporter on every node, for the engines of that node.
# A Deployment runs a single exporter, for the engines that you list in config.targets or config.file_sd.
kind: DaemonSet

# The exporter's config file; see docs/configuration.md. A change restarts the pods.
# The pods have NODE_NAME and HOST_IP in their environment.
config:
  # A Deployment ignores this section while it is unchanged. Set its node to "" to scrape the pods of the whole cluster.
  kubernetes:
    selector: inference-exporter/discover=true
    # Each exporter scrapes only the engines of its own node.
    node: ${NODE_NAME}
    # If you list namespaces, the exporter gets rights only in those.
    # namespaces: [serving]
    # Copy the pod's team label to its series, for the cost by team.
    # pod_labels: {team: team}

  # The node's GPU exporter, which needs a hostPort or the host's network. With IPv6, write "[${HOST_IP}]:9400".
  # gpus:
  #   url: ${HOST_IP}:9400
  #   price_per_hour: {"*H100*": 2.5} # Helm loses the order of keys, so here the longest pattern that matches counts.

  # objectives:
  #   - {model: "chat-*", time_to_first_token: 1s, inter_token_latency: 100ms}

# The text of a mappings file, as from --set-file mappings=acme.yaml; see docs/mappings.md. A change restarts the pods.
mappings: ""

# The start of every unified family's name, for the exporter, the rules and the dashboards. Use the same in every release.
metricPrefix: "gpustack:"

# podMonitor, prometheusRule and dashboards serve every exporter in the cluster, so turn them on in one release only.
# Give each the labels by which your Prometheus or Grafana selects it. An empty namespace means the release's own.

# For the Prometheus Operator. It also scrapes the sidecars of deploy/kubernetes/sidecar.yml.
podMonitor:
  enabled: false
  namespace: ""
  labels: {}
  # The alerts need a scrape at least once a minute.
  interval: 15s
  # At most the interval. If it is empty, Prometheus's own applies.
  scrapeTimeout: ""
  scheme: http
  tlsConfig: {}
  # These come after the chart's own, which set job and instance.
  relabelings: []
  metricRelabelings: []

# The mixin's recording rules and alerts, for the Prometheus Operator.
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}

# The mixin's dashboards, each in a ConfigMap, for Grafana's sidecar.
dashboards:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

# Settings for the rules, alerts and dashboards. mixin/config.libsonnet lists all of them, with their defaults.
mixin:
  # An alert has a link only if you give its address. %s becomes the alert's name in lower case.
  inferenceGrafanaURL: ""
  inferenceRunbookURLPattern: ""
  # Labels for every alert.
  # inferenceAlertLabels: {owner: ml-platform}
  # Changes to single alerts.
  # inferenceAlerts:
  #   InferenceGPUsIdle: {enabled: false}
  #   InferenceQueueSlow: {for: 5m, labels: {severity: critical}}
  # Any threshold or wait.
  # inferenceTargetDownFor: 20m
  # inferenceCrashLoopWindow: 40m
  # inferenceModelFailureRatio: 0.1

# The name of the release's objects. By default it is the release's name, followed by nameOverride or the chart's name.
fullnameOverride: ""
nameOverride: ""
# Labels for every object and pod.
commonLabels: {}

serviceAccount:
  create: true
  # Required if create is false.
  name: ""
  annotations: {}

# Lets the service account list and watch pods, and nothing else. If it is false, grant that yourself.
rbac:
  create: true

# A NetworkPolicy for the exporter's pods. The engines' own policies must also let the exporter in.
networkPolicy:
  enabled: false
  # If it is empty, anyone may connect to the exporter's port, and to no other.
  ingress: []
  # If it is empty, the exporter may connect anywhere. It needs the engines, the GPU exporter, DNS and the API server.
  egress: []

# The DaemonSet's, such as {rollingUpdate: {maxUnavailable: 10%}}. A Deployment always stops its old pod first.
updateStrategy: {}

# Add the label of your GPU nodes, to run nowhere else.
nodeSelector:
  kubernetes.io/os: linux
# GPU nodes are usually tainted. A Deployment ignores a toleration with no key, which would keep it on a node that is being drained.
tolerations:
  - {operator: Exists, effect: NoSchedule}
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# config.processes needs both, to see engines that run outside Kubernetes. Pod Security must then allow them.
hostNetwork: false
hostPID: false

resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 512Mi}
podSecurityContext: {}
# The container's. Its keys override those of podSecurityContext, so change runAsUser here.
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

# More flags for the exporter, such as --log.level=debug.
extraArgs: []
extraEnv: []
# The config goes into a ConfigMap, so keep an API key out of it: mount a Secret, and name its file in credentials_file.
extraVolumes: []
extraVolumeMounts: []
