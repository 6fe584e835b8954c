# Generated from the Jsonnet in mixin/. Do not edit.
groups:
- name: "inference-exporter-models.rules"
  rules:
  - expr: |
      sum by (model_name, engine_role) (sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)", model_name!=""}))
    record: "model:inference_requests_in_flight:sum"
  - expr: |
      sum by (model_name, engine_role) (gpustack:num_requests_waiting{job=~"inference_exporter.*", model_name!=""})
    record: "model:inference_requests_waiting:sum"
  - expr: |
      max by (model_name, engine_role) (gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*", model_name!=""})
    record: "model:inference_kv_cache_usage_ratio:max"
  - expr: |
      sum by (model_name, engine_role) (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[5m]) and gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""})
    record: "model:inference_generation_tokens:rate5m"
- name: "inference-exporter-slo.rules"
  rules:
  - expr: |
      1 -
      sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[5m]))
      /
      (sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[5m]) and ignoring (le) rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[5m])) > 0)
    record: "model:inference_slo_misses:ratio_rate5m"
  - expr: |
      1 -
      sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[30m]))
      /
      (sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[30m]) and ignoring (le) rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[30m])) > 0)
    record: "model:inference_slo_misses:ratio_rate30m"
  - expr: |
      1 -
      sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[1h]))
      /
      (sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[1h]) and ignoring (le) rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[1h])) > 0)
    record: "model:inference_slo_misses:ratio_rate1h"
  - expr: |
      1 -
      sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[6h]))
      /
      (sum by (model_name, engine_role, runtime) (rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[6h]) and ignoring (le) rate(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[6h])) > 0)
    record: "model:inference_slo_misses:ratio_rate6h"
