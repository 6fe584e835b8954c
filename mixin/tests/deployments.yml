rule_files: [../generated/rules.yml, alerts.json]
group_eval_order: [inference-exporter-deployments.rules, inference-exporter-engines]
evaluation_interval: 1m
tests:
  - name: namesakes are kept apart
    interval: 1m
    input_series:
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="e", model_name="m", namespace="prod"}', values: 32x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="b", model_instance_name="e", model_name="m", namespace="prod"}', values: 32x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="c", model_instance_name="e", model_name="m", namespace="staging"}', values: 208x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="a", model_instance_name="e", model_name="m", namespace="prod"}', values: 0.7x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="b", model_instance_name="e", model_name="m", namespace="prod"}', values: 0.2x5}
      # The last minute counts, where it is known.
      - {series: 'gpustack:capacity_usage_1m_ratio{job="inference_exporter", instance="b", model_instance_name="e", model_name="m", namespace="prod"}', values: 0.7x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="c", model_instance_name="e", model_name="m", namespace="staging"}', values: 0.35x5}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="c", model_instance_name="e", model_name="m", namespace="staging"}', values: 9x5}
      - {series: 'gpustack:num_requests_waiting_by_reason{job="inference_exporter", instance="c", model_instance_name="e", model_name="m", namespace="staging", waiting_reason="capacity"}', values: 2x5}
    promql_expr_test:
      - eval_time: 5m
        expr: round(deployment:inference_requests_in_flight:sum)
        exp_samples:
          - {labels: '{model_name="m", namespace="prod"}', value: 64}
          - {labels: '{model_name="m", namespace="staging"}', value: 217}
      - eval_time: 5m
        expr: round(10 * deployment:inference_replicas_needed:sum)
        exp_samples:
          - {labels: '{model_name="m", namespace="prod"}', value: 20}
          - {labels: '{model_name="m", namespace="staging"}', value: 5}
      - eval_time: 5m
        expr: round(deployment:inference_requests_waiting:sum)
        exp_samples:
          - {labels: '{model_name="m", namespace="staging"}', value: 2}

  - name: a replica that stops answering keeps its load for five minutes, and one that leaves does not
    interval: 1m
    input_series:
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="engine-0", model_instance_name="e", model_name="engine"}', values: 32x12}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="engine-0", model_instance_name="e", model_name="engine"}', values: 0.5x12}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="engine-1", model_instance_name="e", model_name="engine"}', values: 32x4 stale}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="engine-1", model_instance_name="e", model_name="engine"}', values: 1x4 stale}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="sidecar-0", model_instance_name="e", model_name="sidecar"}', values: 32x12}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="sidecar-0", model_instance_name="e", model_name="sidecar"}', values: 0.5x12}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="sidecar-1", model_instance_name="e", model_name="sidecar"}', values: 32x4 stale}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="sidecar-1", model_instance_name="e", model_name="sidecar"}', values: 1x4 stale}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="leaves-0", model_instance_name="e", model_name="leaves"}', values: 32x12}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="leaves-0", model_instance_name="e", model_name="leaves"}', values: 0.5x12}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="leaves-1", model_instance_name="e", model_name="leaves"}', values: 32x4 stale}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="leaves-1", model_instance_name="e", model_name="leaves"}', values: 1x4 stale}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="engine-1", model_instance_name="e"}', values: 1x4 0x7}
      - {series: 'up{job="inference_exporter", instance="sidecar-1"}', values: 1x4 0x7}
      - {series: 'up{job="inference_exporter", instance="leaves-1"}', values: 1x4 stale}
    promql_expr_test:
      - eval_time: 8m
        expr: round(deployment:inference_requests_in_flight:sum)
        exp_samples:
          - {labels: '{model_name="engine"}', value: 64}
          - {labels: '{model_name="sidecar"}', value: 64}
          - {labels: '{model_name="leaves"}', value: 32}
      - eval_time: 8m
        expr: round(100 * deployment:inference_capacity_usage:sum)
        exp_samples:
          - {labels: '{model_name="engine"}', value: 150}
          - {labels: '{model_name="sidecar"}', value: 150}
          - {labels: '{model_name="leaves"}', value: 50}
      - eval_time: 10m
        expr: round(100 * deployment:inference_capacity_usage:sum)
        exp_samples:
          - {labels: '{model_name="engine"}', value: 50}
          - {labels: '{model_name="sidecar"}', value: 50}
          - {labels: '{model_name="leaves"}', value: 50}

  - name: replicas with no estimate
    interval: 1m
    input_series:
      # Two have one, a third is busy, and a fourth only answers health checks.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="e", model_name="mixed"}', values: 9x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="a", model_instance_name="e", model_name="mixed"}', values: 0.4x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="b", model_instance_name="e", model_name="mixed"}', values: 9x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="b", model_instance_name="e", model_name="mixed"}', values: 0.8x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="c", model_instance_name="e", model_name="mixed"}', values: 9x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="d", model_instance_name="e", model_name="mixed"}', values: 0x5}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="d", model_instance_name="e", model_name="mixed"}', values: 0+12x5}
      # An idle replica says nothing of a busy one.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="e", model_instance_name="e", model_name="unknown"}', values: 9x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="f", model_instance_name="e", model_name="unknown"}', values: 0x5}
      # Nor does one whose traffic has just moved to it.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="old", model_instance_name="e", model_name="moved"}', values: 0x5}
      - {series: 'gpustack:capacity_usage_1m_ratio{job="inference_exporter", instance="old", model_instance_name="e", model_name="moved"}', values: 0x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="new", model_instance_name="e", model_name="moved"}', values: 150x5}
      # These end their requests between scrapes.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="g", model_instance_name="e", model_name="embedding"}', values: 0x5}
      - {series: 'gpustack:prompt_tokens_total{job="inference_exporter", instance="g", model_instance_name="e", model_name="embedding"}', values: 0+900x5}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="h", model_instance_name="e", model_name="images"}', values: 0x5}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="h", model_instance_name="e", model_name="images"}', values: 0+2x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="i", model_instance_name="e", model_name="idle"}', values: 0x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="j", model_instance_name="e", model_name="just-seen"}', values: _x5 0}
    promql_expr_test:
      - eval_time: 5m
        expr: round(100 * deployment:inference_capacity_usage:sum)
        exp_samples:
          - {labels: '{model_name="mixed"}', value: 180}
          - {labels: '{model_name="idle"}', value: 0}

  - name: an objective for the time between tokens
    interval: 1m
    input_series:
      # A lone token takes 20 ms and the mean is 40 ms, so half of the time is used.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="tight", model_instance_name="e", model_name="tight"}', values: 9x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="tight", model_instance_name="e", model_name="tight"}', values: 0.6x5}
      - {series: 'gpustack:unloaded_time_per_token_seconds{job="inference_exporter", instance="tight", model_instance_name="e", model_name="tight"}', values: 0.02x5}
      - {series: 'gpustack:objective_threshold_seconds{job="inference_exporter", instance="tight", model_instance_name="e", model_name="tight", objective="inter_token_latency"}', values: 0.04x5}
      - {series: 'gpustack:inter_token_latency_seconds_count{job="inference_exporter", instance="tight", model_instance_name="e", model_name="tight"}', values: 0+1000x5}
      - {series: 'gpustack:inter_token_latency_seconds_sum{job="inference_exporter", instance="tight", model_instance_name="e", model_name="tight"}', values: 0+40x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="loose", model_instance_name="e", model_name="loose"}', values: 9x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="loose", model_instance_name="e", model_name="loose"}', values: 0.6x5}
      - {series: 'gpustack:unloaded_time_per_token_seconds{job="inference_exporter", instance="loose", model_instance_name="e", model_name="loose"}', values: 0.02x5}
      - {series: 'gpustack:objective_threshold_seconds{job="inference_exporter", instance="loose", model_instance_name="e", model_name="loose", objective="inter_token_latency"}', values: 1x5}
      - {series: 'gpustack:inter_token_latency_seconds_count{job="inference_exporter", instance="loose", model_instance_name="e", model_name="loose"}', values: 0+1000x5}
      - {series: 'gpustack:inter_token_latency_seconds_sum{job="inference_exporter", instance="loose", model_instance_name="e", model_name="loose"}', values: 0+40x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating"}', values: 9x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating"}', values: 0.6x5}
      - {series: 'gpustack:unloaded_time_per_token_seconds{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating"}', values: 0.01x5}
      - {series: 'gpustack:objective_threshold_seconds{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating", objective="inter_token_latency"}', values: 0.04x5}
      - {series: 'gpustack:inter_token_latency_seconds_count{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating"}', values: 0+1000x5}
      - {series: 'gpustack:inter_token_latency_seconds_sum{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating"}', values: 0+40x5}
      - {series: 'gpustack:spec_decode_accepted_tokens_total{job="inference_exporter", instance="speculating", model_instance_name="e", model_name="speculating"}', values: 0+1000x5}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="llama", model_instance_name="e", model_name="llama"}', values: 3x5}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="llama", model_instance_name="e", model_name="llama"}', values: 0.6x5}
      - {series: 'gpustack:unloaded_time_per_token_seconds{job="inference_exporter", instance="llama", model_instance_name="e", model_name="llama"}', values: 0.02x5}
      - {series: 'gpustack:objective_threshold_seconds{job="inference_exporter", instance="llama", model_instance_name="e", model_name="llama", objective="inter_token_latency"}', values: 0.05x5}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="llama", model_instance_name="e", model_name="llama"}', values: 0+1000x5}
      - {series: 'gpustack:decode_time_seconds_total{job="inference_exporter", instance="llama", model_instance_name="e", model_name="llama"}', values: 0+40x5}
    promql_expr_test:
      - eval_time: 5m
        expr: round(100 * deployment:inference_capacity_usage:sum)
        exp_samples:
          - {labels: '{model_name="tight"}', value: 100}
          - {labels: '{model_name="loose"}', value: 60}
          - {labels: '{model_name="speculating"}', value: 100}
          - {labels: '{model_name="llama"}', value: 83}

  - name: nearly full
    interval: 1m
    input_series:
      # One of its scrapes fails.
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="a", model_instance_name="e", model_name="full", namespace="prod"}', values: 0.95x7 stale 0.95x12}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="b", model_instance_name="e", model_name="full", namespace="prod"}', values: 0.93x20}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="c", model_instance_name="e", model_name="full", namespace="staging"}', values: 0.3x20}
      # The other replica is idle, which is the load balancer's fault.
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="d", model_instance_name="e", model_name="unbalanced"}', values: 1x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="e", model_instance_name="e", model_name="unbalanced"}', values: 0x20}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="f", model_instance_name="e", model_name="brief"}', values: 1x9 0.5x10}
      # A replica that is asleep takes no load.
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="g", model_instance_name="e", model_name="asleep"}', values: 1x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="h", model_instance_name="e", model_name="asleep"}', values: 0x20}
      - {series: 'gpustack:engine_sleeping{job="inference_exporter", instance="h", model_instance_name="e", model_name="asleep"}', values: 1x20}
      - {series: 'gpustack:capacity_usage_ratio{job="inference_exporter", instance="unnamed", model_instance_name="e"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: InferenceModelNearlyFull}
      - eval_time: 16m
        alertname: InferenceModelNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, model_name: full, namespace: prod}
            exp_annotations:
              summary: A model has almost no room for more load.
              description: The replicas of full in prod are about 94% full, and have been nearly full for 15m.
              runbook_url: https://wiki.example.com/runbook#inferencemodelnearlyfull
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h&var-model=full&var-namespace=prod
          - exp_labels: {severity: warning, model_name: asleep}
            exp_annotations:
              summary: A model has almost no room for more load.
              description: The replicas of asleep are about 100% full, and have been nearly full for 15m.
              runbook_url: https://wiki.example.com/runbook#inferencemodelnearlyfull
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h&var-model=asleep
