# This patch adds the exporter to GPUStack's worker pods. Applying it restarts the workers:
#
#   kubectl -n gpustack-system patch daemonset gpustack-worker --type=json --patch-file=worker-patch.yml
#
# The exporter must not be the pod's first container, because the worker copies that container's environment and mounts
# into model pods. Keep this a JSON patch: a strategic merge patch would put the exporter first.
- {op: test, path: /spec/template/spec/containers/0/name, value: gpustack-worker}
- op: add
  path: /spec/template/spec/containers/1
  value:
    name: inference-exporter
    image: inference-exporter:local # docker build -t inference-exporter:local .
    # Uncomment the next line to read the node's GPU metrics from the worker's own exporter.
    # args: [--gpus.url=127.0.0.1:10151]
    ports:
      - {name: exporter, containerPort: 10152}
    resources:
      requests: {cpu: 10m, memory: 48Mi}
      limits: {memory: 512Mi}
    securityContext:
      # The worker writes its token file as root, with the default umask. If the exporter cannot read the file,
      # set runAsUser to 0. The exporter then owns the file, so it needs no extra capability.
      runAsUser: 65534
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
      # Mount the whole directory. The token file does not exist until the worker has registered,
      # and a subPath mount would create a directory in its place.
      - {name: gpustack-data-dir, mountPath: /var/lib/gpustack, readOnly: true}
      # This mount hides the pod's service account, which is cluster-admin in GPUStack 2.2 and later.
      # Remove the mount if you use orphan cleanup, which needs the service account.
      - {name: no-service-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
# Copy the worker's env, so that the exporter gets GPUSTACK_SERVER_URL.
# The registration token is not copied, because the worker gets it through envFrom.
- {op: copy, from: /spec/template/spec/containers/0/env, path: /spec/template/spec/containers/1/env}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: no-service-account, emptyDir: {}}
