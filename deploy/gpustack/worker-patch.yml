# Adds the exporter to GPUStack's worker pods, and so restarts them:
#
#   kubectl -n gpustack-system patch daemonset gpustack-worker --type=json --patch-file=worker-patch.yml
#
# The worker copies its pod's first container's environment and mounts into model pods, so the
# exporter must not come first. That is why this is a JSON patch: a strategic merge would put it there.
- {op: test, path: /spec/template/spec/containers/0/name, value: gpustack-worker}
- op: add
  path: /spec/template/spec/containers/1
  value:
    name: inference-exporter
    image: inference-exporter:local # docker build -t inference-exporter:local .
    # To read the node's GPUs from the worker's own metrics page:
    # args: [--gpus.url=127.0.0.1:10151]
    ports:
      - {name: exporter, containerPort: 10152}
    resources:
      requests: {cpu: 10m, memory: 48Mi}
      limits: {memory: 512Mi}
    securityContext:
      # The worker writes its token as root, with the default umask. Where that leaves it
      # unreadable, use 0: the file's owner needs no capability.
      runAsUser: 65534
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
      # The whole directory. The token is missing until the worker has registered,
      # and a subPath mount would make a directory in its place.
      - {name: gpustack-data-dir, mountPath: /var/lib/gpustack, readOnly: true}
      # Hides the pod's service account, which is cluster-admin from GPUStack 2.2. Orphan cleanup needs it back.
      - {name: no-service-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
# For GPUSTACK_SERVER_URL. The registration token comes through envFrom, and is not copied.
- {op: copy, from: /spec/template/spec/containers/0/env, path: /spec/template/spec/containers/1/env}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: no-service-account, emptyDir: {}}
