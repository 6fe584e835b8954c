# Generated from the Helm chart by `make generate`.
# One exporter per node, for the pods on that node that have the label inference-exporter/discover=true.
# Name your own image in it, and add the label of your GPU nodes to its nodeSelector.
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
metadata:
  name: inference-exporter
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: inference-exporter
    app.kubernetes.io/name: inference-exporter
    app.kubernetes.io/part-of: inference-exporter
  namespace: inference-exporter
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: inference-exporter
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: inference-exporter
    app.kubernetes.io/name: inference-exporter
    app.kubernetes.io/part-of: inference-exporter
  namespace: inference-exporter
data:
  config.yml: |
    kubernetes:
      node: ${NODE_NAME}
      selector: inference-exporter/discover=true
    # To read the node's GPU exporter, which needs a hostPort or the host's network:
    # gpus: {url: "${HOST_IP}:9400"}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: inference-exporter
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: inference-exporter
    app.kubernetes.io/name: inference-exporter
    app.kubernetes.io/part-of: inference-exporter
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: inference-exporter
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: inference-exporter
    app.kubernetes.io/name: inference-exporter
    app.kubernetes.io/part-of: inference-exporter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: inference-exporter}
subjects:
  - {kind: ServiceAccount, name: inference-exporter, namespace: "inference-exporter"}

---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: inference-exporter
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: inference-exporter
    app.kubernetes.io/name: inference-exporter
    app.kubernetes.io/part-of: inference-exporter
  namespace: inference-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "inference-exporter"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: metrics
        app.kubernetes.io/instance: inference-exporter
        app.kubernetes.io/name: inference-exporter
        app.kubernetes.io/part-of: inference-exporter
        inference-exporter/kind: DaemonSet
        inference-exporter/monitored: "true"
      annotations:
        checksum/config: 877dc74a38e4af64c31e093be0f0a6db10cbbcfc173b9532a874542770bf4e14
    spec:
      serviceAccountName: inference-exporter
      automountServiceAccountToken: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - effect: NoSchedule
        operator: Exists
      containers:
        - name: inference-exporter
          image: inference-exporter:local
          imagePullPolicy: IfNotPresent
          args:
            - --config.file=/etc/inference_exporter/config.yml
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: HOST_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          ports:
            - {name: exporter, containerPort: 10152}
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: exporter
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /-/ready
              port: exporter
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: config, mountPath: /etc/inference_exporter, readOnly: true}
      volumes:
        - name: config
          configMap: {name: inference-exporter}
