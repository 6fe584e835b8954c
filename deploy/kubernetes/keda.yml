# This ScaledObject scales the Deployment in sidecar.yml. It needs the mixin's recording rules; see docs/capacity.md.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: qwen3
  namespace: default
spec:
  scaleTargetRef: {name: qwen3}
  # Do not set this to 0. With no engine running, there is no metric that could trigger a scale-up.
  minReplicaCount: 1
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Loading a model takes minutes, so wait before removing a replica.
        scaleDown: {stabilizationWindowSeconds: 600}
  # In both queries, set your model's name and this namespace. Each query must return exactly one series. So also set
  # engine_role for a prefill or decode pool, and add the cluster label if your Prometheus covers several clusters.
  triggers:
    - name: replicas-needed
      type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: deployment:inference_replicas_needed:sum{model_name="qwen3", namespace="default", engine_role=""}
        threshold: "1"
        # The series is absent while the exporter has no capacity estimate. By default, KEDA would read that as 0 and scale down.
        ignoreNullValues: "false"
    # While there is no capacity estimate, the model is not scaled down, but this trigger can still scale it up.
    - name: queue
      type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: deployment:inference_requests_waiting:sum{model_name="qwen3", namespace="default", engine_role=""}
        threshold: "10"
        ignoreNullValues: "false"
