# Scales the Deployment of sidecar.yml on recording rules of the mixin. docs/capacity.md explains them.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: qwen3
  namespace: default
spec:
  scaleTargetRef: {name: qwen3}
  # Not 0: with no engine there is no signal to scale up on.
  minReplicaCount: 1
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Loading a model takes minutes, so give up a replica slowly.
        scaleDown: {stabilizationWindowSeconds: 600}
  # In both queries, give the model and this namespace. KEDA needs exactly one series, so also name the engine_role
  # of a prefill or decode pool, and the cluster if one Prometheus has several.
  triggers:
    - name: replicas-needed
      type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: deployment:inference_replicas_needed:sum{model_name="qwen3", namespace="default", engine_role=""}
        threshold: "1"
        # The series is absent while there is no estimate. By default KEDA takes that for 0 and scales down.
        ignoreNullValues: "false"
    # While there is no estimate, nothing scales down, and this one still scales up.
    - name: queue
      type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: deployment:inference_requests_waiting:sum{model_name="qwen3", namespace="default", engine_role=""}
        threshold: "10"
        ignoreNullValues: "false"
