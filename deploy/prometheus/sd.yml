# Gives each engine its own `up`. Put your exporter's address in both jobs.
# The other series are stored just as from one plain scrape of /metrics, so the mixin needs no change.
# With --metrics.prefix, put that prefix in place of `gpustack:` in both regexes.
scrape_configs:
  - job_name: inference_engines
    http_sd_configs:
      - url: http://localhost:10152/sd
        refresh_interval: 15s
    params:
      fail_if_down: ["true"] # Without it a down engine's page is a 200, and its `up` is 1.
    relabel_configs:
      - source_labels: [__meta_inference_exporter_target]
        target_label: model_instance_name
    # These leave `up` alone.
    metric_relabel_configs:
      - action: labeldrop
        regex: exported_model_instance_name
      - action: drop
        source_labels: [__name__]
        regex: inference_exporter_.*|gpustack:(instance_)?gpu_.*
      - target_label: job
        replacement: inference_exporter

  # The exporter's own metrics, each target's health, which a failed scrape cannot carry, and each GPU once, held or not.
  - job_name: inference_exporter
    static_configs:
      - targets: [localhost:10152]
    metric_relabel_configs:
      - action: keep
        source_labels: [__name__]
        regex: (inference_exporter|go|process|promhttp)_.*|gpustack:(instance_)?gpu_.*
