# A Prometheus config for GPUStack, with inference_exporter running beside each worker. See docs/gpustack.md.
# In the three addresses below, replace gpustack-server with your server's host name.
global:
  scrape_interval: 5s

scrape_configs:
  # The server reports clusters, models and instance states, which fill the drop-downs of GPUStack's dashboards.
  - job_name: gpustack-server
    static_configs:
      - targets: ["gpustack-server:10161"]

  # Each worker's own exporter reports node and GPU metrics.
  - job_name: gpustack-worker
    http_sd_configs:
      - url: http://gpustack-server:10161/metrics/targets
    metric_relabel_configs:
      # Drop the worker's engine metrics, or every sum would count them twice.
      # They are the only metrics of the worker that have a model_instance_name label.
      - action: drop
        source_labels: [__name__, model_instance_name]
        regex: "gpustack:.+;.+"

  # inference_exporter reports the engine metrics. This job finds the same workers, with the same cluster_id and
  # cluster_name labels, and scrapes them on the exporter's port.
  - job_name: inference_exporter
    http_sd_configs:
      - url: http://gpustack-server:10161/metrics/targets
    relabel_configs:
      - source_labels: [__address__]
        regex: '(.+):\d+'
        replacement: "${1}:10152"
        target_label: __address__
