# Prometheus for GPUStack with inference_exporter beside each worker. See docs/gpustack.md.
# Replace gpustack-server with your server's host, in three places.
global:
  scrape_interval: 5s

scrape_configs:
  # Clusters, models and instance states. GPUStack's dashboards fill their drop-downs from these.
  - job_name: gpustack-server
    static_configs:
      - targets: ["gpustack-server:10161"]

  # Node and GPU metrics, from each worker's own exporter.
  - job_name: gpustack-worker
    http_sd_configs:
      - url: http://gpustack-server:10161/metrics/targets
    metric_relabel_configs:
      # The worker's copies of the engine families would double every sum. Only they name an instance.
      - action: drop
        source_labels: [__name__, model_instance_name]
        regex: "gpustack:.+;.+"

  # Engine metrics: the same hosts, with the same cluster_id and cluster_name, on the exporter's port.
  - job_name: inference_exporter
    http_sd_configs:
      - url: http://gpustack-server:10161/metrics/targets
    relabel_configs:
      - source_labels: [__address__]
        regex: '(.+):\d+'
        replacement: "${1}:10152"
        target_label: __address__
