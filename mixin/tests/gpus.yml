# e2e/drills/gpus.yml plays the alerts through the real exporter. These hold their texts, and the cases that need several hosts.
rule_files: [../generated/rules.yml, alerts.json]
evaluation_interval: 1m
group_eval_order: [inference-exporter-gpus.rules, inference-exporter-gpus]
tests:
  - name: a replica on two hosts, whose GPUs have the same index and no UUID
    interval: 1m
    input_series:
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="a", gpu="0", host="w1"}', values: 1x20}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="b", gpu="0", gpu_uuid="0000-00"}', values: 1x20}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="c", gpu="0", gpu_uuid="0000-00"}', values: 1x20}
      # The counter wins over the gauge, and its reset costs nothing.
      - {series: 'gpustack:gpu_energy_joules_total{job="inference_exporter", instance="a", gpu="0"}', values: 0+18000x17 18000+18000x2}
      - {series: 'gpustack:gpu_power_watts{job="inference_exporter", instance="a", gpu="0"}', values: 999x20}
      - {series: 'gpustack:gpu_power_watts{job="inference_exporter", instance="b", gpu="0", gpu_uuid="0000-00"}', values: 200x20}
      - {series: 'gpustack:gpu_price_per_hour{job="inference_exporter", instance="a", gpu="0"}', values: 1.8x20}
      - {series: 'gpustack:gpu_price_per_hour{job="inference_exporter", instance="b", gpu="0", gpu_uuid="0000-00"}', values: 1.8x10 stale}
      - series: 'gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="a", gpu="0", model_instance_name="m-0", model_name="m"}'
        values: 1x20
      - series: >-
          gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="b", gpu="0", gpu_uuid="0000-00",
          model_instance_name="m-0", model_name="m"}
        values: 1x20
      - series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="a", model_instance_name="m-0", model_name="m"}'
        values: 0+60000x20
    promql_expr_test:
      - {expr: 'model:inference_gpus:sum + 0', eval_time: 10m, exp_samples: [{labels: '{model_name="m"}', value: 2}]}
      - {expr: 'round(model:inference_gpu_watts:sum)', eval_time: 2m, exp_samples: &watts [{labels: '{model_name="m"}', value: 500}]}
      - {expr: 'round(model:inference_gpu_watts:sum)', eval_time: 20m, exp_samples: *watts}
      - {expr: 'round(model:inference_tokens_per_joule:rate5m)', eval_time: 10m, exp_samples: [{labels: '{model_name="m"}', value: 2}]}
      - expr: round(1000 * model:inference_cost_per_million_tokens:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{model_name="m"}', value: 1000}]
      # One of its GPUs has lost its price.
      - {expr: 'model:inference_cost_per_million_tokens:rate5m', eval_time: 12m}
      - {expr: 'gpu:inference_unattributed:ratio + 0 > 0', eval_time: 10m, exp_samples: [{labels: '{gpu_id="c/0"}', value: 1}]}

  - name: a replica on two hosts, one of whose sources fails for a while
    interval: 1m
    input_series:
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="a", gpu="0"}', values: 1x30}
      - {series: 'gpustack:gpu_power_watts{job="inference_exporter", instance="a", gpu="0"}', values: 500x30}
      - {series: 'gpustack:gpu_price_per_hour{job="inference_exporter", instance="a", gpu="0"}', values: 1.8x30}
      - {series: 'gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="a", gpu="0", model_name="m"}', values: 1x30}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="a", model_name="m"}', values: 0+60000x30}
      - {series: 'inference_exporter_gpu_source_up{job="inference_exporter", instance="b"}', values: 1x5 0x20 1x3}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="b", gpu="0"}', values: &gap 1x5 stale _x20 1x3}
      - {series: 'gpustack:gpu_power_watts{job="inference_exporter", instance="b", gpu="0"}', values: 500x5 stale _x20 500x3}
      - {series: 'gpustack:gpu_price_per_hour{job="inference_exporter", instance="b", gpu="0"}', values: 1.8x5 stale _x20 1.8x3}
      - {series: 'gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="b", gpu="0", model_name="m"}', values: *gap}
    promql_expr_test:
      - {expr: &ratios 'model:inference_cost_per_million_tokens:rate5m or model:inference_tokens_per_joule:rate5m', eval_time: 6m}
      - {expr: *ratios, eval_time: 26m}
      - {expr: 'round(model:inference_cost_per_million_tokens:rate5m, 0.1)', eval_time: 27m, exp_samples: [{labels: '{model_name="m"}', value: 1}]}

  - name: a new sidecar, whose first two scrapes span one of dcgm-exporter's 30 s steps
    interval: 15s
    input_series:
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: _x23 1 1}
      - {series: 'gpustack:gpu_energy_joules_total{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: _x23 1000000 1012000}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="older", gpu="0", gpu_uuid="f"}', values: 1x24}
      - {series: 'gpustack:gpu_energy_joules_total{job="inference_exporter", instance="older", gpu="0", gpu_uuid="f"}', values: 868000+6000x24}
    promql_expr_test:
      - {expr: 'round(gpu:inference_watts:max)', eval_time: 6m, exp_samples: [{labels: '{gpu_id="f"}', value: 400}]}

  - name: two exporters watch one engine on a slice, and only one of them knows its team
    interval: 1m
    input_series:
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: 1x10}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f", slice="1"}', values: 1x10}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="b", gpu="3", gpu_uuid="f"}', values: 1x10}
      - {series: 'gpustack:gpu_power_watts{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: 400x10}
      - {series: 'gpustack:gpu_power_watts{job="inference_exporter", instance="b", gpu="3", gpu_uuid="f"}', values: 400x10}
      - series: >-
          gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f", slice="1",
          model_instance_name="e", model_name="m"}
        values: 0.25x10
      - series: >-
          gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="b", gpu="3", gpu_uuid="f", slice="1",
          model_instance_name="e", model_name="m", team="search"}
        values: 0.25x10
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="a", model_instance_name="e", model_name="m"}', values: 0+18000x10}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="b", model_instance_name="e", model_name="m"}', values: 0+18000x10}
    promql_expr_test:
      - {expr: 'sum(model:inference_gpu_watts:sum)', eval_time: 10m, exp_samples: [{value: 100}]}
      - {expr: 'round(sum(model:inference_tokens_per_joule:rate5m))', eval_time: 10m, exp_samples: [{value: 3}]}

  - name: one GPU with every trouble in turn
    interval: 1m
    input_series:
      - {series: 'inference_exporter_gpu_source_up{job="inference_exporter", instance="a"}', values: 1x89 0x20}
      - {series: 'gpustack:gpu_info{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f", host="h"}', values: 1x79 stale}
      - {series: 'gpustack:gpu_last_xid{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: 0x4 79x40 45x33 stale}
      - {series: 'gpustack:gpu_healthy{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: 1x49 0x29 stale}
      - {series: 'gpustack:gpu_utilization_ratio{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f"}', values: 1x79 stale}
      - {series: 'gpustack:gpu_throttled{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f", reason="hardware"}', values: 1x20 0x5}
      - series: >-
          gpustack:instance_gpu_share_ratio{job="inference_exporter", instance="a", gpu="0", gpu_uuid="f",
          model_instance_name="e", model_name="m"}
        values: 0.5x79 stale
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="a", model_instance_name="e", model_name="m"}', values: 7x79}
    alert_rule_test:
      - {eval_time: 4m, alertname: InferenceGPUFault}
      - eval_time: 7m
        alertname: InferenceGPUFault
        exp_alerts:
          - exp_labels: &paged
              <<: &gpu {job: inference_exporter, instance: a, model_instance_name: e, model_name: m, gpu: "0", gpu_id: f, host: h}
              severity: critical
            exp_annotations:
              summary: A GPU that a model holds has a hardware fault.
              description: GPU 0 of h reported Xid 79. It is held by m in e (exporter a).
              runbook_url: https://wiki.example.com/runbook#inferencegpufault
              dashboard_url: &dashboard https://grafana.example.com/d/inference-gpus?from=now-3h&var-host=h&var-model=m
      - {eval_time: 40m, alertname: InferenceGPUFault}
      - eval_time: 52m
        alertname: InferenceGPUFault
        exp_alerts:
          - exp_labels: *paged
            exp_annotations:
              summary: A GPU that a model holds has a hardware fault.
              description: GPU 0 of h is unhealthy or has uncorrected memory errors. It is held by m in e (exporter a).
              runbook_url: https://wiki.example.com/runbook#inferencegpufault
              dashboard_url: *dashboard
      - {eval_time: 9m, alertname: InferenceGPUThrottled}
      - eval_time: 11m
        alertname: InferenceGPUThrottled
        exp_alerts:
          - exp_labels: {<<: *gpu, severity: warning}
            exp_annotations:
              summary: A GPU under load is slowed down by heat or by its hardware.
              description: GPU 0 of h has been throttled under load for 10m. It is held by m in e (exporter a).
              runbook_url: https://wiki.example.com/runbook#inferencegputhrottled
              dashboard_url: *dashboard
      - {eval_time: 59m, alertname: InferenceGPUsIdle}
      - eval_time: 62m
        alertname: InferenceGPUsIdle
        exp_alerts:
          - exp_labels: {severity: info, job: inference_exporter, instance: a, model_instance_name: e, model_name: m}
            exp_annotations:
              summary: An engine holds GPUs and serves no tokens.
              description: For 1h, m in e (exporter a) has held 0.5 GPUs and served no token.
              runbook_url: https://wiki.example.com/runbook#inferencegpusidle
              dashboard_url: https://grafana.example.com/d/inference-gpus?from=now-3h&var-model=m
      - {eval_time: 81m, alertname: InferenceGPUMissing}
      - eval_time: 83m
        alertname: InferenceGPUMissing
        exp_alerts:
          - exp_labels: *paged
            exp_annotations:
              summary: A GPU that a model held has vanished.
              description: GPU 0 of h has vanished, though its source still answers. It was held by m in e (exporter a).
              runbook_url: https://wiki.example.com/runbook#inferencegpumissing
              dashboard_url: *dashboard
      - {eval_time: 99m, alertname: InferenceGPUSourceDown}
      - eval_time: 101m
        alertname: InferenceGPUSourceDown
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a}
            exp_annotations:
              summary: An exporter cannot read its GPUs.
              description: Exporter a has had no GPU readings for 10m, so it cannot see GPU faults, and its GPUs are missing from the costs.
              runbook_url: https://wiki.example.com/runbook#inferencegpusourcedown
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a
