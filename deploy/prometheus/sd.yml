# This Prometheus config gives each engine its own `up` series. Put your exporter's address in both jobs.
# All other series are stored as they would be from a plain scrape of /metrics, so the mixin works without changes.
# If you use --metrics.prefix, replace `gpustack:` with your prefix in both regexes.
scrape_configs:
  - job_name: inference_engines
    http_sd_configs:
      - url: http://localhost:10152/sd
        refresh_interval: 15s
    params:
      fail_if_down: ["true"] # Without this, the exporter returns 200 for an engine that is down, so `up` stays 1.
    relabel_configs:
      - source_labels: [__meta_inference_exporter_target]
        target_label: model_instance_name
    # Prometheus does not apply these rules to `up`, which keeps the job name inference_engines.
    metric_relabel_configs:
      - action: labeldrop
        regex: exported_model_instance_name
      - action: drop
        source_labels: [__name__]
        regex: inference_exporter_.*|gpustack:(instance_)?gpu_.*
      - target_label: job
        replacement: inference_exporter

  # This job collects what the job above drops: the exporter's own metrics, the health of each target, and the GPU metrics.
  # Here a target's health is reported even while the target is down, and each GPU appears once, even if no engine uses it.
  - job_name: inference_exporter
    static_configs:
      - targets: [localhost:10152]
    metric_relabel_configs:
      - action: keep
        source_labels: [__name__]
        regex: (inference_exporter|go|process|promhttp)_.*|gpustack:(instance_)?gpu_.*
