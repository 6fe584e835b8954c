# The drills in e2e/drills show what fires and when. These pin each alert's text, and its threshold with a near miss.
rule_files: [../generated/rules.yml, alerts.json]
group_eval_order: [inference-exporter-availability.rules, inference-exporter-engines.rules, inference-exporter-engines]
evaluation_interval: 1m
tests:
  - name: crash loop
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="loop", model_name="a&b", namespace="prod"}', values: 1 0x4 1 0x4 1 0x7}
      - {series: 'inference_exporter_target_failures_total{job="inference_exporter", instance="a", model_instance_name="loop", namespace="prod", reason="connect"}', values: 0+1x19}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="near", model_name="near"}', values: 1 0x3 1x4 0x3 1x6}
      - {series: 'inference_exporter_target_restarts_total{job="inference_exporter", instance="a", model_instance_name="quick"}', values: 0x5 1x5 2x5 3x2}
      # The last change is the exporter's own restart.
      - {series: 'inference_exporter_target_restarts_total{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0x5 1x5 2x5 0x2}
    alert_rule_test:
      - {eval_time: 6m, alertname: InferenceModelCrashLooping}
      - eval_time: 19m
        alertname: InferenceModelCrashLooping
        exp_alerts:
          - exp_labels: {severity: critical, model_name: a&b, namespace: prod}
            exp_annotations:
              summary: A model keeps coming up and going down again.
              description: No replica of a&b in prod answered for 85% of the last 20m.
              runbook_url: https://wiki.example.com/runbook#inferencemodelcrashlooping
              dashboard_url: https://grafana.example.com/d/inference-fleet?from=now-3h&var-model=a%26b&var-namespace=prod
      - {eval_time: 6m, alertname: InferenceTargetFlapping}
      - eval_time: 19m
        alertname: InferenceTargetFlapping
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: loop, model_name: a&b, namespace: prod}
            exp_annotations:
              summary: An engine answers only now and then.
              description: loop (exporter a) failed 85% of its scrapes in the last 20m.
              runbook_url: https://wiki.example.com/runbook#inferencetargetflapping
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-namespace=prod&var-target=loop
      - {eval_time: 17m, alertname: InferenceEngineRestarting}
      - eval_time: 19m
        alertname: InferenceEngineRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: quick}
            exp_annotations:
              summary: An engine keeps restarting.
              description: quick (exporter a) restarted 3 times in the last 1h.
              runbook_url: https://wiki.example.com/runbook#inferenceenginerestarting
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=quick

  - name: an eviction that the engines' job of sd.yml sees before the exporter's job does
    interval: 1m
    input_series:
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="e", model_name="m"}', values: 4x4 stale}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="e"}', values: 1x5 stale}
    promql_expr_test:
      - {eval_time: 16m, expr: 'count by (model_name) (ALERTS{alertname="InferenceModelDown", alertstate="firing"})', exp_samples: [{labels: '{model_name="m"}', value: 1}]}

  - name: a decode server is not stalled while its prefill server restarts, but is if it does not recover
    interval: 1m
    input_series:
      - series: 'inference_exporter_target_up{job="inference_exporter", model_instance_name="p", model_name="m", engine_role="prefill"}'
        values: 1 0x8 1x10
      - series: 'inference_exporter_target_up{job="inference_exporter", model_instance_name="d", model_name="m", engine_role="decode"}'
        values: 1x20
      - series: 'gpustack:num_requests_waiting{job="inference_exporter", model_instance_name="d", model_name="m", engine_role="decode"}'
        values: 9x20
      - series: 'gpustack:progress_total{job="inference_exporter", model_instance_name="d", model_name="m", engine_role="decode"}'
        values: 7x20
    promql_expr_test:
      - {eval_time: 9m, expr: &stalled 'count(ALERTS{alertname="InferenceEngineStalled", alertstate="firing"})'}
      - {eval_time: 15m, expr: *stalled, exp_samples: [{labels: '{}', value: 1}]}

  - name: failures
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="bad"}', values: 1x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="bad", model_name="bad", runtime="vLLM"}', values: 0+70x20}
      - {series: 'gpustack:request_failures_total{job="inference_exporter", instance="a", model_instance_name="bad", model_name="bad", runtime="vLLM"}', values: 0+30x20}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="near"}', values: 1x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="near", model_name="near", runtime="vLLM"}', values: 0+96x20}
      - {series: 'gpustack:request_failures_total{job="inference_exporter", instance="a", model_instance_name="near", model_name="near", runtime="vLLM"}', values: 0+4x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: InferenceModelFailing}
      - eval_time: 15m
        alertname: InferenceModelFailing
        exp_alerts:
          - exp_labels: {severity: critical, model_name: bad}
            exp_annotations:
              summary: Many of a model's requests fail.
              description: 30% of requests to bad end in a server error.
              runbook_url: https://wiki.example.com/runbook#inferencemodelfailing
              dashboard_url: https://grafana.example.com/d/inference-model?from=now-3h&var-model=bad
      - {eval_time: 10m, alertname: InferenceEngineFailing}
      - eval_time: 15m
        alertname: InferenceEngineFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: bad, model_name: bad, runtime: vLLM}
            exp_annotations:
              summary: Some of an engine's requests fail.
              description: bad (exporter a) fails 30% of its requests.
              runbook_url: https://wiki.example.com/runbook#inferenceenginefailing
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=bad

  - name: rejections and KV transfers
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="full"}', values: 1x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="full"}', values: 0+5000x20}
      - {series: 'gpustack:requests_rejected_total{job="inference_exporter", instance="a", model_instance_name="full"}', values: 0+60x20}
      - {series: 'gpustack:kv_transfer_failures_total{job="inference_exporter", instance="a", model_instance_name="full"}', values: 0+120x20}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="near"}', values: 1x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+13000x20}
      - {series: 'gpustack:requests_rejected_total{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+60x20}
      - {series: 'gpustack:kv_transfer_failures_total{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+120x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferenceRequestsRejected}
      - eval_time: 15m
        alertname: InferenceRequestsRejected
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: full}
            exp_annotations:
              summary: An engine refuses requests because it is overloaded.
              description: full (exporter a) refuses 1 requests a second.
              runbook_url: https://wiki.example.com/runbook#inferencerequestsrejected
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=full
      - {eval_time: 10m, alertname: InferenceKVTransfersFailing}
      - eval_time: 15m
        alertname: InferenceKVTransfersFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: full}
            exp_annotations:
              summary: KV transfers between prefill and decode servers fail.
              description: full (exporter a) loses 2 KV transfers a second.
              runbook_url: https://wiki.example.com/runbook#inferencekvtransfersfailing
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=full

  - name: slow decoding and a deep queue
    interval: 1m
    input_series:
      - {series: 'gpustack:inter_token_latency_seconds_sum{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 0+60x20}
      - {series: 'gpustack:inter_token_latency_seconds_count{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 0+40x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 4x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 9x20}
      - {series: 'gpustack:inter_token_latency_seconds_sum{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+39x20}
      - {series: 'gpustack:inter_token_latency_seconds_count{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+40x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="near"}', values: 4x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="near"}', values: 8x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferenceDecodeSlow}
      - eval_time: 15m
        alertname: InferenceDecodeSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: slow}
            exp_annotations:
              summary: An engine writes its answers very slowly.
              description: slow (exporter a) takes 1.5s for each token.
              runbook_url: https://wiki.example.com/runbook#inferencedecodeslow
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=slow
      - {eval_time: 14m, alertname: InferenceQueueDeep}
      - eval_time: 15m
        alertname: InferenceQueueDeep
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: slow}
            exp_annotations:
              summary: Far more requests wait than run.
              description: slow (exporter a) has 9 requests waiting, and has had a deep queue for 15m.
              runbook_url: https://wiki.example.com/runbook#inferencequeuedeep
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=slow
