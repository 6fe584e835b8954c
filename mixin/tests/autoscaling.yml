rule_files: [../generated/rules.yml]
evaluation_interval: 1m
tests:
  - name: one series per model and role
    interval: 1m
    input_series:
      # Two sidecars with one target name, two runtimes and two shards.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="engine", model_name="qwen", runtime="vLLM", engine="0"}', values: 1x10}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="engine", model_name="qwen", runtime="vLLM", engine="1"}', values: 2x10}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="engine", model_name="qwen", runtime="vLLM", engine="1"}', values: 4x10}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="b", model_instance_name="engine", model_name="qwen", runtime="SGLang"}', values: 8x10}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="b", model_instance_name="engine", model_name="qwen", runtime="SGLang"}', values: 16x10}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_name="qwen"}', values: 0.25x10}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="b", model_name="qwen"}', values: 0.75x10}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="a", model_name="qwen"}', values: 0+60x10}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="b", model_name="qwen"}', values: 0+120x10}
      - {series: 'gpustack:num_requests_running{job="gpustack-worker", instance="a", model_name="qwen"}', values: 3x10}
      # The same five requests, seen twice.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="c", model_name="split", engine_role="frontend"}', values: 5x10}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="d", model_name="split", engine_role="decode"}', values: 5x10}
      # TEI has a queue and no running gauge.
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="e", model_name="embed"}', values: 7x10}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="f"}', values: 9x10}
    promql_expr_test:
      - eval_time: 10m
        expr: '{__name__=~"model:.+"}'
        exp_samples:
          - {labels: 'model:inference_requests_in_flight:sum{model_name="qwen"}', value: 31}
          - {labels: 'model:inference_requests_in_flight:sum{model_name="split", engine_role="frontend"}', value: 5}
          - {labels: 'model:inference_requests_in_flight:sum{model_name="split", engine_role="decode"}', value: 5}
          - {labels: 'model:inference_requests_in_flight:sum{model_name="embed"}', value: 7}
          - {labels: 'model:inference_requests_waiting:sum{model_name="qwen"}', value: 20}
          - {labels: 'model:inference_requests_waiting:sum{model_name="embed"}', value: 7}
          - {labels: 'model:inference_kv_cache_usage_ratio:max{model_name="qwen"}', value: 0.75}
          - {labels: 'model:inference_generation_tokens:rate5m{model_name="qwen"}', value: 3}

  - name: idle is 0 and blind is absent
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_up{job="inference_exporter", model_name="qwen"}', values: 1x5 0x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", model_name="qwen"}', values: 0x5 stale}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", model_name="qwen"}', values: 0x5 stale}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", model_name="qwen"}', values: 40x5 stale}
    promql_expr_test:
      - eval_time: 5m
        expr: model:inference_requests_in_flight:sum
        exp_samples: [{labels: 'model:inference_requests_in_flight:sum{model_name="qwen"}', value: 0}]
      - {eval_time: 6m, expr: '{__name__=~"model:.+"}'}

  - name: a new exporter's young series are no low traffic
    interval: 15s
    input_series:
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="old", model_name="qwen"}', values: 90000+900x38 stale}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="new", model_name="qwen"}', values: _x40 126000+900x40}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="other", model_name="qwen"}', values: 0+150x80}
    promql_expr_test:
      - {eval_time: 9m, expr: &tokens 'round(model:inference_generation_tokens:rate5m)', exp_samples: &steady [{labels: '{model_name="qwen"}', value: 70}]}
      # The new exporter has one sample.
      - {eval_time: 10m, expr: *tokens}
      - {eval_time: 11m, expr: *tokens, exp_samples: *steady}
      - {eval_time: 14m, expr: *tokens, exp_samples: *steady}
      - {eval_time: 16m, expr: *tokens, exp_samples: *steady}
