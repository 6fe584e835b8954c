# No image is published. Build one with `docker build`, push it to your registry, and name it here.
image:
  repository: inference-exporter
  tag: local
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The exporter's config file; see docs/configuration.md. A change rolls the pods.
# The pods have NODE_NAME and HOST_IP in their environment.
config:
  kubernetes:
    selector: inference-exporter/discover=true
    # Each exporter reads only the engines of its own node.
    node: ${NODE_NAME}
    # With a list of namespaces, it gets rights in those alone.
    # namespaces: [serving]

  # The node's GPU exporter, which needs a hostPort or the host's network. With IPv6, write "[${HOST_IP}]:9400".
  # gpus:
  #   url: ${HOST_IP}:9400
  #   price_per_hour: {"*H100*": 2.5} # Helm forgets the order of keys, so here the longest pattern that fits counts.

  # objectives:
  #   - {model: "chat-*", time_to_first_token: 1s, inter_token_latency: 100ms}

# The text of a mappings file, as from --set-file mappings=acme.yaml; see docs/mappings.md. A change rolls the pods.
mappings: ""

# The next three serve every exporter in the cluster, so turn them on in one release only.
# Give each the labels by which your Prometheus or Grafana selects it. An empty namespace is the release's.

# For the Prometheus Operator. It also scrapes the sidecars of deploy/kubernetes/sidecar.yml.
podMonitor:
  enabled: false
  namespace: ""
  labels: {}
  # The alerts need a scrape at least once a minute.
  interval: 15s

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

# Lets the service account list and watch pods, and nothing else. If false, grant that yourself.
rbac:
  create: true

# Add the label of your GPU nodes, to run nowhere else.
nodeSelector:
  kubernetes.io/os: linux
# GPU nodes are usually tainted.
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

# Such as --log.level=debug. The chart's rules and dashboards expect aligned buckets and the default --metrics.prefix.
extraArgs: []
extraEnv: []
# The config goes into a ConfigMap, so keep an API key out of it: mount a Secret, and name its file in credentials_file.
extraVolumes: []
extraVolumeMounts: []
