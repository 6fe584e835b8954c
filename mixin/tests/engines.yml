# In each case the series that must stay quiet stand beside those that must fire:
# exp_alerts lists everything that fires.
# These alerts also work without the recording rules.
rule_files: [alerts.json]
evaluation_interval: 1m
tests:
  - name: stalled
    interval: 1m
    input_series:
      # One shard of two stops at 10m.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="qwen", engine="0"}', values: 2x30}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="qwen", engine="0"}', values: 1x30}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="qwen", engine="0"}', values: 0+100x10 1000x19}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="qwen", engine="1"}', values: 2x30}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="qwen", engine="1"}', values: 0+100x30}
      # Another sidecar's target of the same name is healthy.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="b", model_instance_name="qwen", engine="0"}', values: 2x30}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="b", model_instance_name="qwen", engine="0"}', values: 0+100x30}
      # A dead engine core runs nothing.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="dead"}', values: 0x30}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="dead"}', values: 0x12 3x17}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="dead"}', values: 500x30}
      # One long request: no token is counted until it ends, but the engine works.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="long"}', values: 1x30}
      - {series: 'gpustack:generation_tokens_total{job="inference_exporter", instance="a", model_instance_name="long"}', values: 70x30}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="long"}', values: 0+1x30}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 0x30}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 500x30}
      # A four-minute prefill after a long rest.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="prefill"}', values: 0x15 1x14}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="prefill"}', values: 500x20 9000+10x9}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="no-signal"}', values: 4x30}
      # Scrapes fail from 12m: the last values are not evidence of a stall.
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="unseen"}', values: 4x11 stale}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="unseen"}', values: 0+100x11 stale}
      # A GPUStack worker's own copy is outside the selector.
      - {series: 'gpustack:num_requests_running{job="gpustack-worker", instance="a", model_instance_name="qwen"}', values: 2x30}
      - {series: 'gpustack:progress_total{job="gpustack-worker", instance="a", model_instance_name="qwen"}', values: 5x30}
    alert_rule_test:
      - {eval_time: 15m, alertname: InferenceEngineStalled}
      - eval_time: 20m
        alertname: InferenceEngineStalled
        exp_alerts:
          - exp_labels: {severity: critical, job: inference_exporter, instance: a, model_instance_name: qwen, engine: "0"}
            exp_annotations:
              summary: An engine has work and makes no progress.
              description: Shard 0 of qwen (exporter a) holds 3 requests and has done no work for 5m.
              runbook_url: https://wiki.example.com/runbook#inferenceenginestalled
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=qwen
          - exp_labels: {severity: critical, job: inference_exporter, instance: a, model_instance_name: dead}
            exp_annotations:
              summary: An engine has work and makes no progress.
              description: dead (exporter a) holds 3 requests and has done no work for 5m.
              runbook_url: https://wiki.example.com/runbook#inferenceenginestalled
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=dead

  - name: queue not moving
    interval: 1m
    input_series:
      # Decoding trickles on and nothing is admitted. Prompt tokens grow on arrival, as on TGI.
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="trickle"}', values: 5x20}
      - {series: 'gpustack:progress_total{job="inference_exporter", instance="a", model_instance_name="trickle"}', values: 0+9x20}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_instance_name="trickle"}', values: 40x20}
      - {series: 'gpustack:prompt_tokens_total{job="inference_exporter", instance="a", model_instance_name="trickle"}', values: 0+50x20}
      # SGLang: first tokens have no shard, and the healthy shard keeps them growing.
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_instance_name="sglang"}', values: 0+9x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="sglang", engine="0"}', values: 5x20}
      - {series: 'gpustack:request_queue_time_seconds_count{job="inference_exporter", instance="a", model_instance_name="sglang", engine="0"}', values: 0+9x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="sglang", engine="1"}', values: 5x20}
      - {series: 'gpustack:request_queue_time_seconds_count{job="inference_exporter", instance="a", model_instance_name="sglang", engine="1"}', values: 7x20}
      # llama.cpp has no histograms.
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="llama"}', values: 5x20}
      - {series: 'gpustack:prompt_tokens_total{job="inference_exporter", instance="a", model_instance_name="llama"}', values: 900x20}
      # One admission every eight minutes, while no request ends.
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 5x20}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 1x7 2x7 3x4}
      - {series: 'gpustack:request_queue_time_seconds_count{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 0x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 0x20}
      - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 40x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferenceQueueNotMoving}
      - eval_time: 15m
        alertname: InferenceQueueNotMoving
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: trickle}
            exp_annotations:
              summary: Requests wait and none is admitted.
              description: trickle (exporter a) has 5 requests waiting and has started none for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencequeuenotmoving
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=trickle
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: sglang, engine: "1"}
            exp_annotations:
              summary: Requests wait and none is admitted.
              description: Shard 1 of sglang (exporter a) has 5 requests waiting and has started none for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencequeuenotmoving
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=sglang
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: llama}
            exp_annotations:
              summary: Requests wait and none is admitted.
              description: llama (exporter a) has 5 requests waiting and has started none for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencequeuenotmoving
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=llama
      - {eval_time: 15m, alertname: InferenceEngineStalled}

  - name: queue slow
    interval: 1m
    input_series:
      - {series: 'gpustack:request_queue_time_seconds_sum{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 0+2400x20}
      - {series: 'gpustack:request_queue_time_seconds_count{job="inference_exporter", instance="a", model_instance_name="slow"}', values: 0+60x20}
      - {series: 'gpustack:request_queue_time_seconds_sum{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+1740x20}
      - {series: 'gpustack:request_queue_time_seconds_count{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0+60x20}
      - {series: 'gpustack:request_queue_time_seconds_sum{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 900x20}
      - {series: 'gpustack:request_queue_time_seconds_count{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: InferenceQueueSlow}
      - eval_time: 20m
        alertname: InferenceQueueSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: slow}
            exp_annotations:
              summary: Requests wait long before they start.
              description: slow (exporter a) keeps requests waiting for 40s on average.
              runbook_url: https://wiki.example.com/runbook#inferencequeueslow
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=slow

  - name: KV cache saturated
    interval: 1m
    input_series:
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="qwen", engine="0"}', values: 0.95x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="qwen", engine="0"}', values: 4x20}
      # Full, and hurting nobody: the queue is the other shard's.
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="qwen", engine="1"}', values: 0.99x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="qwen", engine="1"}', values: 0x20}
      - {series: 'gpustack:request_preemptions_total{job="inference_exporter", instance="a", model_instance_name="qwen", engine="1"}', values: 8x20}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="evicting"}', values: 0.95x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="evicting"}', values: 0x20}
      - {series: 'gpustack:request_preemptions_total{job="inference_exporter", instance="a", model_instance_name="evicting"}', values: 0+1x20}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="near"}', values: 0.89x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="near"}', values: 4x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceKVCacheSaturated}
      - eval_time: 12m
        alertname: InferenceKVCacheSaturated
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: qwen, engine: "0"}
            exp_annotations:
              summary: A full KV cache is holding requests back.
              description: Shard 0 of qwen (exporter a) uses 95% of its KV cache, and requests wait or are preempted.
              runbook_url: https://wiki.example.com/runbook#inferencekvcachesaturated
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=qwen
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: evicting}
            exp_annotations:
              summary: A full KV cache is holding requests back.
              description: evicting (exporter a) uses 95% of its KV cache, and requests wait or are preempted.
              runbook_url: https://wiki.example.com/runbook#inferencekvcachesaturated
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=evicting

  - name: preemptions
    interval: 1m
    input_series:
      # SGLang: preemptions per shard, completions per server.
      - {series: 'gpustack:request_preemptions_total{job="inference_exporter", instance="a", model_instance_name="sglang", engine="0"}', values: 0+4x20}
      - {series: 'gpustack:request_preemptions_total{job="inference_exporter", instance="a", model_instance_name="sglang", engine="1"}', values: 0+4x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="sglang"}', values: 0+100x20}
      # 4% of all completions, though 8% of those with either reason.
      - {series: 'gpustack:request_preemptions_total{job="inference_exporter", instance="a", model_instance_name="near", engine="0"}', values: 0+4x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="near", engine="0", finished_reason="stop"}', values: 0+50x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="near", engine="0", finished_reason="length"}', values: 0+50x20}
      - {series: 'gpustack:request_preemptions_total{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 90x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="idle"}', values: 100x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: InferencePreemptionsHigh}
      - eval_time: 15m
        alertname: InferencePreemptionsHigh
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: sglang}
            exp_annotations:
              summary: An engine keeps evicting running requests.
              description: sglang (exporter a) has 0.08 preemptions per completed request.
              runbook_url: https://wiki.example.com/runbook#inferencepreemptionshigh
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=sglang

  - name: KV cache held
    interval: 1m
    input_series:
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="leak", runtime="vLLM"}', values: 0.98x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="leak", runtime="vLLM"}', values: 0x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="leak", runtime="vLLM"}', values: 0x20}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="busy", runtime="vLLM"}', values: 0.98x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="busy", runtime="vLLM"}', values: 1x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="busy", runtime="vLLM"}', values: 0x20}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="near", runtime="vLLM"}', values: 0.49x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="near", runtime="vLLM"}', values: 0x20}
      - {series: 'gpustack:kv_cache_usage_ratio{job="inference_exporter", instance="a", model_instance_name="reusable", runtime="LMDeploy"}', values: 0.98x20}
      - {series: 'gpustack:num_requests_running{job="inference_exporter", instance="a", model_instance_name="reusable", runtime="LMDeploy"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: InferenceKVCacheHeld}
      - eval_time: 15m
        alertname: InferenceKVCacheHeld
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: leak, runtime: vLLM}
            exp_annotations:
              summary: An idle engine does not release its KV cache.
              description: leak (exporter a) holds 98% of its KV cache with no request running or waiting.
              runbook_url: https://wiki.example.com/runbook#inferencekvcacheheld
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=leak

  - name: target and model down
    interval: 1m
    input_series:
      # The decode server is down; the prefill server cannot stand in for it.
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="engine", model_name="qwen", engine_role="decode"}', values: 0x20}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="b", model_instance_name="engine", model_name="qwen", engine_role="prefill"}', values: 1x20}
      # One replica of two.
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="c", model_instance_name="engine", model_name="gemma"}', values: 0x20}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="d", model_instance_name="engine", model_name="gemma"}', values: 1x20}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="e", model_instance_name="nameless"}', values: 0x20}
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="f", model_instance_name="loading", model_name="large"}', values: 0x9 1x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceTargetDown}
      - {eval_time: 9m, alertname: InferenceModelDown}
      - eval_time: 10m
        alertname: InferenceTargetDown
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: engine, model_name: qwen, engine_role: decode}
            exp_annotations:
              summary: The exporter cannot read an engine.
              description: engine (exporter a) has failed every scrape for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencetargetdown
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=engine
          - exp_labels: {severity: warning, job: inference_exporter, instance: c, model_instance_name: engine, model_name: gemma}
            exp_annotations:
              summary: The exporter cannot read an engine.
              description: engine (exporter c) has failed every scrape for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencetargetdown
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=c&var-job=inference_exporter&var-target=engine
          - exp_labels: {severity: warning, job: inference_exporter, instance: e, model_instance_name: nameless}
            exp_annotations:
              summary: The exporter cannot read an engine.
              description: nameless (exporter e) has failed every scrape for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencetargetdown
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=e&var-job=inference_exporter&var-target=nameless
      - eval_time: 10m
        alertname: InferenceModelDown
        exp_alerts:
          - exp_labels: {severity: critical, model_name: qwen, engine_role: decode}
            exp_annotations:
              summary: No replica of a model answers.
              description: Every replica of qwen (decode) has been down or gone for 10m.
              runbook_url: https://wiki.example.com/runbook#inferencemodeldown
              dashboard_url: https://grafana.example.com/d/inference-fleet?from=now-3h&var-model=qwen

  - name: nothing mapped
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_mapped_families{job="inference_exporter", instance="a", model_instance_name="engine"}', values: 0x20}
      - {series: 'inference_exporter_target_info{job="inference_exporter", instance="a", model_instance_name="engine", runtime="MindIE"}', values: 1x20}
      # An idle TGI of the same name, which must not excuse the one above.
      - {series: 'inference_exporter_target_mapped_families{job="inference_exporter", instance="b", model_instance_name="engine"}', values: 0x20}
      - {series: 'inference_exporter_target_info{job="inference_exporter", instance="b", model_instance_name="engine", runtime="TGI"}', values: 1x20}
      - {series: 'inference_exporter_target_mapped_families{job="inference_exporter", instance="c", model_instance_name="engine"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: InferenceNothingMapped}
      - eval_time: 15m
        alertname: InferenceNothingMapped
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: engine}
            exp_annotations:
              summary: An engine answers, but none of its metrics is recognised.
              description: engine (exporter a) has no metric that the exporter recognises, so no alert can see its requests.
              runbook_url: https://wiki.example.com/runbook#inferencenothingmapped
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=engine

  - name: queue never empty
    interval: 1m
    input_series:
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="overloaded"}', values: 12x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="overloaded"}', values: 0+58x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="fast"}', values: 12x20}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="fast"}', values: 0+6000x20}
      - {series: 'gpustack:num_requests_waiting{job="inference_exporter", instance="a", model_instance_name="bursts"}', values: 12 12 0 12 12 0 12 12 0 12 12 0}
      - {series: 'gpustack:request_success_total{job="inference_exporter", instance="a", model_instance_name="bursts"}', values: 0+58x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: InferenceQueueNeverEmpty}
      - eval_time: 10m
        alertname: InferenceQueueNeverEmpty
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: overloaded}
            exp_annotations:
              summary: An engine gets more requests than it can finish.
              description: >-
                overloaded (exporter a) has had at least 12 requests waiting at every recent scrape. Requests whose clients give up are not counted as errors.
              runbook_url: https://wiki.example.com/runbook#inferencequeueneverempty
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=overloaded

  - name: metrics unreadable
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_up{job="inference_exporter", instance="a", model_instance_name="broken"}', values: 0x20}
      - {series: 'inference_exporter_target_unreadable{job="inference_exporter", instance="a", model_instance_name="broken"}', values: 1x20}
      - {series: 'inference_exporter_target_unreadable{job="inference_exporter", instance="a", model_instance_name="mended"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceMetricsUnreadable}
      - {eval_time: 15m, alertname: InferenceTargetDown}
      - eval_time: 10m
        alertname: InferenceMetricsUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: broken}
            exp_annotations:
              summary: An engine answers, but its metrics cannot be read.
              description: >-
                broken (exporter a) may be serving, but its metrics cannot be read, so no alert can see its requests. The exporter's status page says what to fix.
              runbook_url: https://wiki.example.com/runbook#inferencemetricsunreadable
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=broken
