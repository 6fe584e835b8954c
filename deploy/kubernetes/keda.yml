# Scales the Deployment of sidecar.yml on a recording rule of the mixin.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: qwen3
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
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # KEDA needs exactly one series. For a prefill or decode pool, name its engine_role.
        query: model:inference_requests_in_flight:sum{model_name="qwen3", engine_role=""}
        # Running plus waiting requests per replica. Set it a little below the load at which a queue forms.
        threshold: "32"
        # The series is absent when no replica can be read. By default KEDA takes that for 0 and scales down.
        ignoreNullValues: "false"
