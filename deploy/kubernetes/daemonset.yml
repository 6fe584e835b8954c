# One exporter per node, for the pods on that node that have the label inference-exporter/discover=true.
apiVersion: v1
kind: Namespace
metadata:
  name: inference-exporter
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: inference-exporter, namespace: inference-exporter}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: inference-exporter}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
# If the config names its namespaces, a RoleBinding in each of them is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: inference-exporter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: inference-exporter}
subjects:
  - {kind: ServiceAccount, name: inference-exporter, namespace: inference-exporter}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: inference-exporter, namespace: inference-exporter}
data:
  config.yml: |
    kubernetes:
      selector: inference-exporter/discover=true
      node: ${NODE_NAME}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: inference-exporter, namespace: inference-exporter}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: inference-exporter}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: inference-exporter
        inference-exporter/monitored: "true"
    spec:
      serviceAccountName: inference-exporter
      # Add the label of your GPU nodes, to run nowhere else.
      nodeSelector: {kubernetes.io/os: linux}
      # GPU nodes are usually tainted.
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: inference-exporter
          image: inference-exporter:local # docker build -t inference-exporter:local .
          args: [--config.file=/etc/inference_exporter/config.yml]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: exporter, containerPort: 10152}
          livenessProbe:
            httpGet: {path: /-/healthy, port: exporter}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /-/ready, port: exporter}
            timeoutSeconds: 5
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
          volumeMounts:
            - {name: config, mountPath: /etc/inference_exporter, readOnly: true}
      volumes:
        - name: config
          configMap: {name: inference-exporter}
