apiVersion: 1
providers:
  - name: inference-exporter
    folder: Inference
    type: file
    options:
      path: /etc/grafana/mixin
