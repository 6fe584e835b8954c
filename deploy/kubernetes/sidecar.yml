# This example runs the exporter as a sidecar. To use it with your own engine, copy the ConfigMap,
# the inference-exporter/monitored label, the second container and the volume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: inference-exporter-sidecar
data:
  # Setting model_name here labels the metrics even while the engine is down, or if it reports no model name.
  # The exporter uses the namespace and pod labels to find the pod's GPUs.
  config.yml: |
    labels:
      model_name: ${MODEL_NAME}
      namespace: ${POD_NAMESPACE}
      pod: ${POD_NAME}
    # Uncomment the next line to read the node's GPU exporter, which must use a hostPort or the host's network.
    # gpus: {url: "${HOST_IP}:9400"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qwen3
spec:
  selector:
    matchLabels: {app: qwen3}
  template:
    metadata:
      labels:
        app: qwen3
        inference-exporter/monitored: "true"
    spec:
      automountServiceAccountToken: false
      containers:
        - name: engine
          image: vllm/vllm-openai:v0.11.0
          args: [--model=Qwen/Qwen3-0.6B, --served-model-name=qwen3, --max-num-seqs=256]
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /health, port: http}
          resources:
            limits: {nvidia.com/gpu: 1}
        # Do not add probes to this container. A sidecar that is unready or restarting takes the engine out of its Service.
        - name: inference-exporter
          image: inference-exporter:local # docker build -t inference-exporter:local .
          args:
            - --config.file=/etc/inference_exporter/config.yml
            - --target=$(POD_NAME)=127.0.0.1:8000
            # Set this to the engine's --max-num-seqs, which vLLM does not report.
            # Without it, there is no capacity estimate to scale on.
            - --target.max-running-requests=256
          env:
            - {name: MODEL_NAME, value: qwen3}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: HOST_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          ports:
            - {name: exporter, containerPort: 10152}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: inference-exporter, mountPath: /etc/inference_exporter, readOnly: true}
      volumes:
        - name: inference-exporter
          configMap: {name: inference-exporter-sidecar}
