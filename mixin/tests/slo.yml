rule_files: [../generated/rules.yml, alerts.json]
group_eval_order: [inference-exporter-slo.rules, inference-exporter-slo]
evaluation_interval: 1m
tests:
  - name: fast burn
    interval: 1m
    input_series:
      # 20% miss. The replicas' bounds are spelt as Prometheus 2 and 3 store them.
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_name="qwen", runtime="vLLM"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", model_name="qwen", runtime="vLLM", le="10"}', values: 0+70x70}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="b", model_name="qwen", runtime="vLLM"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="b", model_name="qwen", runtime="vLLM", le="10.0"}', values: 0+90x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="b", model_name="qwen", runtime="vLLM", le="100"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_name="near", runtime="vLLM"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", model_name="near", runtime="vLLM", le="10"}', values: 0+86x70}
      # Every request missed until ten minutes ago.
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_name="recovered", runtime="vLLM"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", model_name="recovered", runtime="vLLM", le="10"}', values: 0x59 0+100x10}
      # Every request has missed for six minutes.
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_name="blip", runtime="vLLM"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", model_name="blip", runtime="vLLM", le="10"}', values: 0+100x64 6400x5}
      # Sixty requests an hour, all slow.
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_name="quiet", runtime="vLLM"}', values: 0+1x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", model_name="quiet", runtime="vLLM", le="10"}', values: 0x70}
      # A replica with other bounds has not missed; it cannot be judged.
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_name="mixed", runtime="SGLang"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", model_name="mixed", runtime="SGLang", le="10"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="b", model_name="mixed", runtime="SGLang"}', values: 0+100x70}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="b", model_name="mixed", runtime="SGLang", le="5"}', values: 0+100x70}
    alert_rule_test:
      - {eval_time: 2m, alertname: InferenceLatencySLOFastBurn}
      - eval_time: 70m
        alertname: InferenceLatencySLOFastBurn
        exp_alerts:
          - exp_labels: {severity: critical, objective: time_to_first_token, model_name: qwen}
            exp_annotations:
              summary: A model is missing a latency objective.
              description: Over 1h, qwen missed its objective for time_to_first_token at least 20% of the time.
              runbook_url: https://wiki.example.com/runbook#inferencelatencyslofastburn
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h&var-model=qwen
      - {eval_time: 14m, alertname: InferenceLatencySLOUnmeasurable}
      - eval_time: 15m
        alertname: InferenceLatencySLOUnmeasurable
        exp_alerts:
          - exp_labels: {severity: info, model_name: mixed, runtime: SGLang}
            exp_annotations:
              summary: An engine's buckets cannot measure a latency objective.
              description: The buckets of mixed on SGLang have no bound for 10s, so the burn alerts leave those requests out.
              runbook_url: https://wiki.example.com/runbook#inferencelatencyslounmeasurable
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h&var-model=mixed

  - name: slow burn
    interval: 1m
    input_series:
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", runtime="SGLang"}', values: 0+100x400}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="a", runtime="SGLang", le="10"}', values: 0+92x400}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="b", model_name="near", runtime="SGLang"}', values: 0+100x400}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", instance="b", model_name="near", runtime="SGLang", le="10"}', values: 0+95x400}
    alert_rule_test:
      - {eval_time: 15m, alertname: InferenceLatencySLOSlowBurn}
      - {eval_time: 400m, alertname: InferenceLatencySLOFastBurn}
      - eval_time: 400m
        alertname: InferenceLatencySLOSlowBurn
        exp_alerts:
          - exp_labels: {severity: critical, objective: time_to_first_token}
            exp_annotations:
              summary: A model is missing a latency objective.
              description: Over 6h, an unnamed model missed its objective for time_to_first_token at least 8% of the time.
              runbook_url: https://wiki.example.com/runbook#inferencelatencysloslowburn
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h

  - name: no traffic is no ratio
    interval: 1m
    input_series:
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", model_name="idle"}', values: 50x10}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", model_name="idle", le="10"}', values: 20x10}
    promql_expr_test:
      - {eval_time: 10m, expr: 'model:inference_slo_misses:ratio_rate5m'}

  - name: an upgrade to Prometheus 3, which spells the bound another way
    interval: 1m
    input_series:
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", model_name="m"}', values: 1000+100x40}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", model_name="m", le="10"}', values: 1000+100x19}
      - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", model_name="m", le="10.0"}', values: _x20 3000+100x20}
    promql_expr_test:
      - {eval_time: 40m, expr: 'round(model:inference_slo_misses:ratio_rate30m, 0.01)', exp_samples: [{labels: '{model_name="m"}', value: 0}]}

  - name: a threshold between two bounds
    interval: 1m
    input_series:
      # Half of the latencies may have missed.
      - {series: 'gpustack:objective_observations_total{job="inference_exporter", model_name="vague", objective="time_to_first_token"}', values: 0+100x20}
      - {series: 'gpustack:objective_misses_total{job="inference_exporter", model_name="vague", objective="time_to_first_token"}', values: 0x20}
      - {series: 'gpustack:objective_undecided_total{job="inference_exporter", model_name="vague", objective="time_to_first_token"}', values: 0+50x20}
      - {series: 'gpustack:objective_lower_bound_seconds{job="inference_exporter", model_name="vague", objective="time_to_first_token"}', values: 1x20}
      - {series: 'gpustack:objective_bound_seconds{job="inference_exporter", model_name="vague", objective="time_to_first_token"}', values: 2.5x20}
      # Less than the budget of the latencies may have missed.
      - {series: 'gpustack:objective_observations_total{job="inference_exporter", model_name="clear", objective="time_to_first_token"}', values: 0+100x20}
      - {series: 'gpustack:objective_misses_total{job="inference_exporter", model_name="clear", objective="time_to_first_token"}', values: 0x20}
      - {series: 'gpustack:objective_undecided_total{job="inference_exporter", model_name="clear", objective="time_to_first_token"}', values: 0+0.5x20}
      - {series: 'gpustack:objective_lower_bound_seconds{job="inference_exporter", model_name="clear", objective="time_to_first_token"}', values: 1x20}
      - {series: 'gpustack:objective_bound_seconds{job="inference_exporter", model_name="clear", objective="time_to_first_token"}', values: 2.5x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferenceLatencySLOUndecided}
      - eval_time: 20m
        alertname: InferenceLatencySLOUndecided
        exp_alerts:
          - exp_labels: {severity: warning, objective: time_to_first_token, model_name: vague, lower_bound: "1", upper_bound: "2.5"}
            exp_annotations:
              summary: An engine's buckets cannot tell whether a latency objective is met.
              description: >-
                50% of the latencies of vague may have missed the objective for time_to_first_token.
                Set it to a threshold that the engine can judge: 1s or 2.5s.
              runbook_url: https://wiki.example.com/runbook#inferencelatencysloundecided
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h&var-model=vague
    promql_expr_test:
      - {eval_time: 20m, expr: 'model:inference_slo_misses:ratio_rate5m', exp_samples: [{labels: 'model:inference_slo_misses:ratio_rate5m{model_name="clear"}', value: 0}]}
