# Generated from the Jsonnet in mixin/. Do not edit.
groups:
- name: "inference-exporter-engines"
  rules:
  - alert: "InferenceEngineStalled"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) holds {{ $value }} requests and has done no work for 5m."
      runbook_url: "mixin/runbook.md#inferenceenginestalled"
      summary: "An engine has work and makes no progress."
    expr: |
      sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)"}) > 0
      and
      rate(gpustack:progress_total{job=~"inference_exporter.*"}[2m]) == 0
    for: "5m"
    labels:
      severity: "critical"
  - alert: "InferenceQueueNotMoving"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value }} requests waiting and has started none for 10m."
      runbook_url: "mixin/runbook.md#inferencequeuenotmoving"
      summary: "Requests wait and none is admitted."
    expr: |
      gpustack:num_requests_waiting{job=~"inference_exporter.*"} > 0
      and
      (
        rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[2m])
        or
        rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*"}[2m])
        or
        rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[2m])
      ) == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueSlow"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) keeps requests waiting for {{ $value | humanizeDuration }} on average."
      runbook_url: "mixin/runbook.md#inferencequeueslow"
      summary: "Requests wait long before they start."
    expr: |
      rate(gpustack:request_queue_time_seconds_sum{job=~"inference_exporter.*"}[5m])
      /
      rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*"}[5m])
      > 30
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceKVCacheSaturated"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) uses {{ $value | humanizePercentage }} of its KV cache, and requests wait or are preempted."
      runbook_url: "mixin/runbook.md#inferencekvcachesaturated"
      summary: "A full KV cache is holding requests back."
    expr: |
      gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*"} > 0.9
      and
      (gpustack:num_requests_waiting{job=~"inference_exporter.*"} > 0 or rate(gpustack:request_preemptions_total{job=~"inference_exporter.*"}[5m]) > 0)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferencePreemptionsHigh"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value | printf \"%.2f\" }} preemptions per completed request."
      runbook_url: "mixin/runbook.md#inferencepreemptionshigh"
      summary: "An engine keeps evicting running requests."
    expr: |
      sum without (engine) (rate(gpustack:request_preemptions_total{job=~"inference_exporter.*"}[5m]))
      /
      sum without (engine, finished_reason) (rate(gpustack:request_success_total{job=~"inference_exporter.*"}[5m]))
      > 0.05
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceKVCacheHeld"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) holds {{ $value | humanizePercentage }} of its KV cache with no request running or waiting."
      runbook_url: "mixin/runbook.md#inferencekvcacheheld"
      summary: "An idle engine does not release its KV cache."
    expr: |
      gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*", runtime!~"llama.cpp|LMDeploy"} > 0.5
      and
      sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)"}) == 0
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceTargetDown"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has failed every scrape for 10m."
      runbook_url: "mixin/runbook.md#inferencetargetdown"
      summary: "The exporter cannot read an engine."
    expr: |
      inference_exporter_target_up{job=~"inference_exporter.*"} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceModelDown"
    annotations:
      description: "Every replica of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }} has failed every scrape for 10m."
      runbook_url: "mixin/runbook.md#inferencemodeldown"
      summary: "No replica of a model answers."
    expr: |
      max by (model_name, engine_role) (inference_exporter_target_up{job=~"inference_exporter.*", model_name!=""}) == 0
    for: "10m"
    labels:
      severity: "critical"
  - alert: "InferenceNothingMapped"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) fills no unified family, so no other alert watches it."
      runbook_url: "mixin/runbook.md#inferencenothingmapped"
      summary: "An engine answers, but none of its metrics is recognised."
    expr: |
      inference_exporter_target_mapped_families{job=~"inference_exporter.*"} == 0
      unless on (job, instance, model_instance_name)
      inference_exporter_target_info{job=~"inference_exporter.*", runtime=~"TGI|TEI|TensorRT-LLM"}
    for: "15m"
    labels:
      severity: "warning"
- name: "inference-exporter-slo"
  rules:
  - alert: "InferenceLatencySLOFastBurn"
    annotations:
      description: "Over 1h, {{ $value | humanizePercentage }} of requests to {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }} waited more than 10s for a first token."
      runbook_url: "mixin/runbook.md#inferencelatencyslofastburn"
      summary: "A model is missing its objective for time to first token."
    expr: |
      model:inference_slo_misses:ratio_rate1h > 14.4 * 0.01
      and
      model:inference_slo_misses:ratio_rate5m > 14.4 * 0.01
      and
      sum by (model_name, engine_role, runtime) (increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[1h]) and ignoring (le) last_over_time(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[1h])) >= 100
    for: "2m"
    labels:
      severity: "critical"
  - alert: "InferenceLatencySLOSlowBurn"
    annotations:
      description: "Over 6h, {{ $value | humanizePercentage }} of requests to {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }} waited more than 10s for a first token."
      runbook_url: "mixin/runbook.md#inferencelatencysloslowburn"
      summary: "A model is missing its objective for time to first token."
    expr: |
      model:inference_slo_misses:ratio_rate6h > 6 * 0.01
      and
      model:inference_slo_misses:ratio_rate30m > 6 * 0.01
      and
      sum by (model_name, engine_role, runtime) (increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[6h]) and ignoring (le) last_over_time(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}[6h])) >= 100
    for: "15m"
    labels:
      severity: "critical"
  - alert: "InferenceLatencySLOUnmeasurable"
    annotations:
      description: "The buckets of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }} have no bound at 10s, so the burn alerts leave those requests out."
      runbook_url: "mixin/runbook.md#inferencelatencyslounmeasurable"
      summary: "The latency objective is not a bucket bound of an engine."
    expr: |
      group by (model_name, engine_role, runtime) (
        gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}
        unless ignoring (le)
        gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"10|10.0"}
      )
    for: "15m"
    labels:
      severity: "info"
- name: "inference-exporter"
  rules:
  - alert: "InferenceExporterAbsent"
    annotations:
      description: "No exporter has been scraped for 10m, so no alert on an engine can fire."
      runbook_url: "mixin/runbook.md#inferenceexporterabsent"
      summary: "Prometheus reaches no inference exporter."
    expr: |
      absent(up{job=~"inference_exporter.*"} == 1)
    for: "10m"
    labels:
      severity: "critical"
  - alert: "InferenceExporterDown"
    annotations:
      description: "Exporter {{ $labels.instance }} has failed every scrape for 10m, so its engines are not watched."
      runbook_url: "mixin/runbook.md#inferenceexporterdown"
      summary: "Prometheus cannot scrape an inference exporter."
    expr: |
      up{job=~"inference_exporter.*"} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterReloadFailed"
    annotations:
      description: "Exporter {{ $labels.instance }} runs on its previous configuration, and would not start with the present one."
      runbook_url: "mixin/runbook.md#inferenceexporterreloadfailed"
      summary: "An exporter refused its new configuration."
    expr: |
      inference_exporter_config_last_reload_successful{job=~"inference_exporter.*"} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterDiscoveryStale"
    annotations:
      description: "Exporter {{ $labels.instance }} last confirmed its {{ $labels.discovery }} targets {{ $value | humanizeDuration }} ago."
      runbook_url: "mixin/runbook.md#inferenceexporterdiscoverystale"
      summary: "An exporter cannot refresh its list of engines."
    expr: |
      inference_exporter_discovery_age_seconds{job=~"inference_exporter.*"} > 600
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterOrphanLeft"
    annotations:
      description: "Exporter {{ $labels.instance }} has seen {{ $labels.workload }} as an orphan for {{ $value | humanizeDuration }}."
      runbook_url: "mixin/runbook.md#inferenceexporterorphanleft"
      summary: "A workload that GPUStack no longer expects is still there."
    expr: |
      inference_exporter_cleanup_orphan_age_seconds{job=~"inference_exporter.*"} > 1800
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterCleanupBlind"
    annotations:
      description: "Every recent cleanup pass of exporter {{ $labels.instance }} was spoilt, so it neither reports nor deletes orphans."
      runbook_url: "mixin/runbook.md#inferenceexportercleanupblind"
      summary: "An exporter cannot look for orphans."
    expr: |
      increase(inference_exporter_cleanup_spoilt_passes_total{job=~"inference_exporter.*"}[1800s]) > 0
      unless
      changes(inference_exporter_cleanup_last_good_pass_timestamp_seconds{job=~"inference_exporter.*"}[1800s]) > 0
    for: "15m"
    labels:
      severity: "warning"
