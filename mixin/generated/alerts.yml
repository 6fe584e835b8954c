# Generated from the Jsonnet in mixin/. Do not edit.
groups:
- name: "inference-exporter-engines"
  rules:
  - alert: "InferenceModelDown"
    annotations:
      description: "Every replica of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} has been down or gone for 10m."
      summary: "No replica of a model answers."
    expr: |
      deployment:inference_up:bool == 0
      or
      (max by (cluster, cluster_name, namespace, model_name, engine_role) ((inference_exporter_target_unreadable{job=~"inference_exporter.*", model_name!=""} or inference_exporter_target_up{job=~"inference_exporter.*", model_name!=""})) == 0 unless on () deployment:inference_up:bool)
    for: "10m"
    labels:
      severity: "critical"
  - alert: "InferenceModelCrashLooping"
    annotations:
      description: "No replica of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} answered for {{ $value | humanizePercentage }} of the last 20m."
      summary: "A model keeps coming up and going down again."
    expr: |
      1 - avg_over_time(deployment:inference_up:bool[20m]) > 0.5
      and
      resets(deployment:inference_alive:bool[1h]) >= 2
      and
      deployment:inference_up:bool
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      last_over_time(deployment:inference_scaled_to_zero:bool[20m])
    for: "0m"
    labels:
      severity: "critical"
  - alert: "InferenceTargetDown"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has failed every scrape for 10m."
      summary: "The exporter cannot read an engine."
    expr: |
      (inference_exporter_target_unreadable{job=~"inference_exporter.*"} or inference_exporter_target_up{job=~"inference_exporter.*"}) == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceMetricsUnreadable"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) may be serving, but its metrics cannot be read, so no alert can see its requests. The exporter's status page says what to fix."
      summary: "An engine answers, but its metrics cannot be read."
    expr: |
      last_over_time(inference_exporter_target_unreadable{job=~"inference_exporter.*"}[3m])
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceTargetFlapping"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) failed {{ $value | humanizePercentage }} of its scrapes in the last 20m."
      summary: "An engine answers only now and then."
    expr: |
      1 - avg_over_time(replica:inference_up:bool[20m]) > 0.5
      and
      resets(replica:inference_up:bool[1h]) >= 2
      and
      replica:inference_up:bool
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      last_over_time(deployment:inference_scaled_to_zero:bool[20m])
    for: "0m"
    labels:
      severity: "warning"
  - alert: "InferenceEngineRestarting"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) restarted {{ $value }} times in the last 1h."
      summary: "An engine keeps restarting."
    expr: |
      changes(inference_exporter_target_restarts_total{job=~"inference_exporter.*"}[1h]) - resets(inference_exporter_target_restarts_total{job=~"inference_exporter.*"}[1h]) >= 3
      and
      inference_exporter_target_restarts_total{job=~"inference_exporter.*"}
    for: "0m"
    labels:
      severity: "warning"
  - alert: "InferenceNothingMapped"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has no metric that the exporter recognises, so no alert can see its requests."
      summary: "An engine answers, but none of its metrics is recognised."
    expr: |
      inference_exporter_target_mapped_families{job=~"inference_exporter.*"} == 0
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_info{job=~"inference_exporter.*", runtime=~"TGI|TEI|TensorRT-LLM"}
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceCoreMetricsMissing"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) runs {{ $labels.runtime }} {{ or $labels.runtime_version \"of an unknown version\" }}, and does not report {{ $labels.family }}. A new version may have renamed that metric."
      summary: "An engine has work, but lacks one of its core metrics."
    expr: |
      inference_exporter_target_missing_family{job=~"inference_exporter.*"}
      * on (cluster, cluster_name, namespace, job, instance, model_instance_name) group_left (runtime, runtime_version)
      topk by (cluster, cluster_name, namespace, job, instance, model_instance_name) (1, inference_exporter_target_info{job=~"inference_exporter.*"})
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceEngineStalled"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) holds {{ $value }} requests and has done no work for 5m."
      summary: "An engine has work and makes no progress."
    expr: |
      (last_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*"}[3m]) or sum without (__name__) (last_over_time({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)"}[3m]))) > 0
      and
      (rate(gpustack:progress_total{job=~"inference_exporter.*"}[3m]) == 0 or sum without (engine) (rate(gpustack:progress_total{job=~"inference_exporter.*"}[3m])) == 0)
      unless
      sum without (finished_reason, outcome) (rate(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) or rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="success"}[3m])) > 0
      unless
      shard:inference_prefilling:bool
      unless
      ((gpustack:num_requests_running{job=~"inference_exporter.*", engine_role="decode"} == 0 or gpustack:requests_in_flight{job=~"inference_exporter.*", engine_role="frontend"}) and on (cluster, cluster_name, namespace, model_name) shard:inference_prefilling:bool)
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      (deployment:inference_up:bool{engine_role!=""} and on (cluster, cluster_name, namespace, model_name) deployment:inference_up:bool == 0)
    for: "5m"
    labels:
      severity: "critical"
  - alert: "InferenceModelFailing"
    annotations:
      description: "{{ $value | humanizePercentage }} of requests to {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} end in a server error."
      summary: "Many of a model's requests fail."
    expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (replica:inference_requests:rate5m{outcome=~"failed"})
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (replica:inference_requests:rate5m)
      > 0.25
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (replica:inference_requests:rate5m{outcome=~"failed"}) * 300 >= 3
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      (deployment:inference_up:bool{engine_role!=""} and on (cluster, cluster_name, namespace, model_name) deployment:inference_up:bool == 0)
    for: "5m"
    labels:
      severity: "critical"
  - alert: "InferenceEngineFailing"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) fails {{ $value | humanizePercentage }} of its requests."
      summary: "Some of an engine's requests fail."
    expr: |
      sum without (outcome) (replica:inference_requests:rate5m{outcome=~"failed|failed_or_invalid"})
      /
      sum without (outcome) (replica:inference_requests:rate5m)
      > 0.05
      and
      sum without (outcome) (replica:inference_requests:rate5m{outcome=~"failed|failed_or_invalid"}) * 300 >= 3
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceRequestsRejected"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) refuses {{ $value | humanize }} requests a second."
      summary: "An engine refuses requests because it is overloaded."
    expr: |
      ((sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]) and gpustack:requests_rejected_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"} offset 5m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m])))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m]) and gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m])))) > 0
      unless
      ((sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]) and gpustack:requests_rejected_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:requests_rejected_total{job=~"inference_exporter.*"}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"} offset 5m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="rejected"}[5m])))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m]) and gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:http_unavailable_responses_total{job=~"inference_exporter.*"}[5m])))) < 0.01 * sum without (outcome) (replica:inference_requests:rate5m)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceKVTransfersFailing"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) loses {{ $value | humanize }} KV transfers a second."
      summary: "KV transfers between prefill and decode servers fail."
    expr: |
      sum without (engine, finished_reason, outcome) ((rate(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]) and gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]))) > 0
      unless
      sum without (engine, finished_reason, outcome) ((rate(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]) and gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:kv_transfer_failures_total{job=~"inference_exporter.*"}[5m]))) < 0.01 * sum without (outcome) (replica:inference_requests:rate5m)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceDecodeSlow"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) takes {{ $value | humanizeDuration }} for each token."
      summary: "An engine writes its answers very slowly."
    expr: |
      (
        rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*", engine_role!="prefill"}[5m]) / (rate(gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", engine_role!="prefill"}[5m]) > 0)
        or
        rate(gpustack:time_per_output_token_seconds_sum{job=~"inference_exporter.*", engine_role!="prefill"}[5m]) / (rate(gpustack:time_per_output_token_seconds_count{job=~"inference_exporter.*", engine_role!="prefill"}[5m]) > 0)
        or
        rate(gpustack:decode_time_seconds_total{job=~"inference_exporter.*", engine_role!="prefill"}[5m]) / (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", engine_role!="prefill"}[5m]) > 0)
        or
        rate(gpustack:request_inference_time_seconds_sum{job=~"inference_exporter.*", engine_role!="prefill", runtime="TGI"}[5m]) / (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", engine_role!="prefill", runtime="TGI"}[5m]) > 0)
      ) > 1
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceModelNearlyFull"
    annotations:
      description: "The replicas of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} are about {{ $value | humanizePercentage }} full, and have been nearly full for 15m."
      summary: "A model has almost no room for more load."
    expr: |
      avg by (cluster, cluster_name, namespace, model_name, engine_role) (
        last_over_time(gpustack:capacity_usage_ratio{job=~"inference_exporter.*", model_name!=""}[3m])
        or on (cluster, cluster_name, namespace, job, instance, model_instance_name)
        (replica:inference_busy:bool == 0 unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1)
      ) > 0.9
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueNotMoving"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value }} requests waiting and has started none for 10m."
      summary: "Requests wait and none is admitted."
    expr: |
      ((last_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or last_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m]) or clamp_min(round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*"}[3m]) - rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*"}[3m])), 0) or round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*", runtime="Dynamo"}[3m])) and ignoring (outcome) gpustack:forwarded_requests_total{job=~"inference_exporter.*"}) > 0
      and
      (
        rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[3m]) > 0
        or
        rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*"}[3m])
        or
        rate(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="SGLang", engine_role="decode"}[3m]) > 0
        or
        rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[3m])
        or
        (rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[3m]) or rate(gpustack:prompt_tokens_computed_total{job=~"inference_exporter.*", runtime="llama.cpp"}[3m]) or sum without (kind) (rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", kind="prompt"}[3m])))
        or
        sum without (finished_reason, outcome) (rate(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) or rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="success"}[3m]))
      ) == 0
      or
      (last_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or last_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m]) or clamp_min(round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*"}[3m]) - rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*"}[3m])), 0) or round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*", runtime="Dynamo"}[3m])) and ignoring (outcome) gpustack:forwarded_requests_total{job=~"inference_exporter.*"}) > 0 and ignoring (engine) rate(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="SGLang", engine_role="decode"}[3m]) == 0 unless ignoring (engine) rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[3m]) > 0
      )
      unless
      shard:inference_prefilling:bool
      unless
      ((gpustack:num_requests_running{job=~"inference_exporter.*", engine_role="decode"} == 0 or gpustack:requests_in_flight{job=~"inference_exporter.*", engine_role="frontend"}) and on (cluster, cluster_name, namespace, model_name) shard:inference_prefilling:bool)
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueNeverEmpty"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has had at least {{ $value }} requests waiting at every recent scrape. Requests whose clients give up are not counted as errors."
      summary: "An engine gets more requests than it can finish."
    expr: |
      (
        (sum without (waiting_reason) (min_over_time(gpustack:num_requests_waiting_by_reason{job=~"inference_exporter.*", waiting_reason="capacity"}[3m])) or min_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or min_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m])) > 0 and rate(gpustack:request_queue_time_seconds_sum{job=~"inference_exporter.*"}[3m]) / rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*"}[3m]) > 2
        or
        (sum without (waiting_reason) (min_over_time(gpustack:num_requests_waiting_by_reason{job=~"inference_exporter.*", waiting_reason="capacity"}[3m])) or min_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or min_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m])) > 0 unless ignoring (engine) (sum without (engine) ((sum without (waiting_reason) (avg_over_time(gpustack:num_requests_waiting_by_reason{job=~"inference_exporter.*", waiting_reason="capacity"}[3m])) or avg_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or avg_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m]))) <= 2 * ((sum without (engine, finished_reason, outcome) ((rate(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) and gpustack:request_success_total{job=~"inference_exporter.*"} offset 3m or deriv(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) and resets(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) == 0 or irate(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[3m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"} offset 3m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[3m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[3m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[3m])))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_finished_total{job=~"inference_exporter.*"}[3m]) and gpustack:requests_finished_total{job=~"inference_exporter.*"} offset 3m or deriv(gpustack:requests_finished_total{job=~"inference_exporter.*"}[3m]) and resets(gpustack:requests_finished_total{job=~"inference_exporter.*"}[3m]) == 0 or irate(gpustack:requests_finished_total{job=~"inference_exporter.*"}[3m])))) or rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*", runtime="TEI"}[3m]))
      )
      unless
      ((last_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or last_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m]) or clamp_min(round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*"}[3m]) - rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*"}[3m])), 0) or round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*", runtime="Dynamo"}[3m])) and ignoring (outcome) gpustack:forwarded_requests_total{job=~"inference_exporter.*"}) > 0
      and
      (
        rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[3m]) > 0
        or
        rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*"}[3m])
        or
        rate(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="SGLang", engine_role="decode"}[3m]) > 0
        or
        rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[3m])
        or
        (rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[3m]) or rate(gpustack:prompt_tokens_computed_total{job=~"inference_exporter.*", runtime="llama.cpp"}[3m]) or sum without (kind) (rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", kind="prompt"}[3m])))
        or
        sum without (finished_reason, outcome) (rate(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) or rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="success"}[3m]))
      ) == 0
      or
      (last_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) or last_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*"}[3m]) or clamp_min(round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*"}[3m]) - rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*"}[3m])), 0) or round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*", runtime="Dynamo"}[3m])) and ignoring (outcome) gpustack:forwarded_requests_total{job=~"inference_exporter.*"}) > 0 and ignoring (engine) rate(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="SGLang", engine_role="decode"}[3m]) == 0 unless ignoring (engine) rate(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[3m]) > 0
       or sum without (engine) (rate(gpustack:progress_total{job=~"inference_exporter.*"}[3m])) == 0)
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueSlow"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) keeps requests waiting for {{ $value | humanizeDuration }} on average."
      summary: "Requests wait long before they start."
    expr: |
      rate(gpustack:request_queue_time_seconds_sum{job=~"inference_exporter.*"}[5m]) / rate(gpustack:request_queue_time_seconds_count{job=~"inference_exporter.*"}[5m]) > 30
      or ignoring (engine)
      sum without (engine) ((avg_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*", runtime!="TEI"}[5m]) or avg_over_time(gpustack:num_requests_pending{job=~"inference_exporter.*", runtime!="TEI"}[5m]) or clamp_min(round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*", runtime!="TEI"}[5m]) - rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*", runtime!="TEI"}[5m])), 0) or round(avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*", runtime!="TEI", runtime="Dynamo"}[5m])) and ignoring (outcome) gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime!="TEI"})) / (sum without (outcome) (replica:inference_requests:rate5m) > 0) > 30
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueDeep"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value }} requests waiting, and has had a deep queue for 15m."
      summary: "Far more requests wait than run."
    expr: |
      last_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) > 2 * (last_over_time(gpustack:num_requests_running{job=~"inference_exporter.*"}[3m]) > 0)
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (last_over_time(gpustack:request_success_total{job=~"inference_exporter.*"}[3m]) or last_over_time(gpustack:requests_finished_total{job=~"inference_exporter.*"}[3m]) or last_over_time(gpustack:forwarded_requests_total{job=~"inference_exporter.*"}[3m]))
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceKVCacheSaturated"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) uses {{ $value | humanizePercentage }} of its KV cache, and requests wait or are preempted."
      summary: "A full KV cache is holding requests back."
    expr: |
      last_over_time(gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*"}[3m]) > 0.9
      and
      (last_over_time(gpustack:num_requests_waiting{job=~"inference_exporter.*"}[3m]) > 0 or rate(gpustack:request_preemptions_total{job=~"inference_exporter.*"}[5m]) > 0)
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferencePreemptionsHigh"
    annotations:
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value | printf \"%.2f\" }} preemptions per completed request."
      summary: "An engine keeps evicting running requests."
    expr: |
      sum without (engine, finished_reason, outcome) (rate(gpustack:request_preemptions_total{job=~"inference_exporter.*"}[5m]))
      /
      ((sum without (engine, finished_reason, outcome) (rate(gpustack:request_success_total{job=~"inference_exporter.*"}[5m])) or sum without (engine, finished_reason, outcome) (rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[5m]))) or sum without (engine, finished_reason, outcome) (rate(gpustack:requests_finished_total{job=~"inference_exporter.*"}[5m])))
      > 0.05
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceKVCacheHeld"
    annotations:
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) holds {{ $value | humanizePercentage }} of its KV cache with no request running or waiting."
      summary: "An idle engine does not release its KV cache."
    expr: |
      gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*", runtime!~"llama.cpp|LMDeploy"} > 0.5
      and
      (gpustack:requests_in_flight{job=~"inference_exporter.*"} or sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)"})) == 0
      unless
      rate(gpustack:progress_total{job=~"inference_exporter.*"}[3m]) > 0
      unless ignoring (engine, kind)
      (rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*", engine=""}[3m]) > 0 or rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*"}[3m]) > 0)
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
    for: "15m"
    labels:
      severity: "warning"
- name: "inference-exporter-slo"
  rules:
  - alert: "InferenceLatencySLOFastBurn"
    annotations:
      description: "Over 1h, {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} missed its objective for {{ $labels.objective }} at least {{ $value | humanizePercentage }} of the time."
      summary: "A model is missing a latency objective."
    expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase1h)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase1h) > 14.4 * (1 - 0.99)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase5m)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase5m) > 14.4 * (1 - 0.99)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase1h) >= 100
      and ignoring (objective)
      (sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[1h])) >= 100 or sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(gpustack:e2e_request_latency_seconds_count{job=~"inference_exporter.*"}[1h])) >= 100)
    for: "2m"
    labels:
      severity: "critical"
  - alert: "InferenceLatencySLOSlowBurn"
    annotations:
      description: "Over 6h, {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} missed its objective for {{ $labels.objective }} at least {{ $value | humanizePercentage }} of the time."
      summary: "A model is missing a latency objective."
    expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase6h)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase6h) > 6 * (1 - 0.99)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase30m)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase30m) > 6 * (1 - 0.99)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase6h) >= 100
      and ignoring (objective)
      (sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[6h])) >= 100 or sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(gpustack:e2e_request_latency_seconds_count{job=~"inference_exporter.*"}[6h])) >= 100)
    for: "15m"
    labels:
      severity: "critical"
  - alert: "InferenceLatencySLOUndecided"
    annotations:
      description: "{{ $value | humanizePercentage }} of the latencies of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} may have missed the objective for {{ $labels.objective }}. Set it to a threshold that the engine can judge: {{ with $labels.lower_bound }}{{ . }}s{{ end }}{{ if and $labels.lower_bound $labels.upper_bound }} or {{ end }}{{ with $labels.upper_bound }}{{ . }}s{{ end }}."
      summary: "An engine's buckets cannot tell whether a latency objective is met."
    expr: |
      (
        deployment:inference_objective_undecided:increase30m / deployment:inference_objective_observations:increase30m > 0
        and
        (deployment:inference_objective_undecided:increase30m + deployment:inference_objective_misses:increase30m) / deployment:inference_objective_observations:increase30m > (1 - 0.99)
        and
        deployment:inference_objective_observations:increase30m >= 100
        unless
        (sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[30m])) / deployment:inference_objective_observations:increase30m <= max by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[3m])) unless on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) last_over_time(gpustack:objective_lower_bound_seconds{job=~"inference_exporter.*"}[3m]))
      )
      * on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) group_left (lower_bound, upper_bound)
      topk by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (1, sgn(
        count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("upper_bound", last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[3m]))
        * on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) group_left (lower_bound)
        topk by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (1, count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("lower_bound", last_over_time(gpustack:objective_lower_bound_seconds{job=~"inference_exporter.*"}[3m])))
        or on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective)
        count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("upper_bound", last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[3m]))
        or on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective)
        count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("lower_bound", last_over_time(gpustack:objective_lower_bound_seconds{job=~"inference_exporter.*"}[3m]))
      ))
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceLatencySLOUnmeasurable"
    annotations:
      description: "The buckets of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} have no bound for {{ or $labels.objective \"10s\" }}, so the burn alerts leave those requests out."
      summary: "An engine's buckets cannot measure a latency objective."
    expr: |
      group by (cluster, cluster_name, namespace, model_name, engine_role, runtime, objective) (
        (gpustack:objective_threshold_seconds{job=~"inference_exporter.*", engine_role!="prefill"} unless gpustack:objective_bound_seconds{job=~"inference_exporter.*"} and on (cluster, cluster_name, namespace, model_name, engine_role) max_over_time(deployment:inference_serving:bool[1h]) == 1)
        or
        (gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"} unless ignoring (le) (gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"} unless ignoring (le, bounds) gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}) unless ignoring (objective) gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"})
      )
    for: "15m"
    labels:
      severity: "info"
- name: "inference-exporter-gpus"
  rules:
  - alert: "InferenceGPUFault"
    annotations:
      description: "GPU {{ $labels.gpu }} of {{ $labels.host }} {{ if $value }}reported Xid {{ $value }}{{ else }}is unhealthy or has uncorrected memory errors{{ end }}. It is held by {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }})."
      summary: "A GPU that a model holds has a hardware fault."
    expr: |
      holder:inference_gpu_held_lately:bool
      * on (gpu_id) group_left ()
      (
        max by (gpu_id) (max_over_time(gpu:inference_new_xid:code{xid=~"46|48|54|62|64|74|79|94|95|109|110|119|120|136|140|143|144|145|146|149|150|151|154|155|156|158|171|172"}[30m]))
        or
        0 * max by (gpu_id) ((increase(gpustack:gpu_ecc_uncorrected_errors_total{job=~"inference_exporter.*"}[30m]) > 0 or gpustack:gpu_healthy{job=~"inference_exporter.*"} == 0 unless (gpustack:gpu_last_xid{job=~"inference_exporter.*"} == 79 and on (job, instance, gpu, gpu_uuid) max_over_time(gpustack:gpu_utilization_ratio{job=~"inference_exporter.*"}[30m]) > 0)) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
      )
    for: "1m"
    labels:
      severity: "critical"
  - alert: "InferenceGPUMissing"
    annotations:
      description: "GPU {{ $labels.gpu }} of {{ $labels.host }} {{ if $value }}has vanished, though its source still answers{{ else }}cannot be read, since it or another GPU there has fallen off the bus{{ end }}. It was held by {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }})."
      summary: "A GPU that a model held has vanished."
    expr: |
      holder:inference_gpu_missing:bool
      or
      0 * (holder:inference_gpu_unread:bool and on (job, instance, gpu) inference_exporter_gpu_source_lost_gpu{job=~"inference_exporter.*"})
      or
      0 * (holder:inference_gpu_unread:bool and on (job, instance) inference_exporter_gpu_source_lost_gpu{job=~"inference_exporter.*", gpu=""})
    for: "2m"
    labels:
      severity: "critical"
  - alert: "InferenceGPUThrottled"
    annotations:
      description: "GPU {{ $labels.gpu }} of {{ $labels.host }} has been throttled under load for 10m. It is held by {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }})."
      summary: "A GPU under load is slowed down by heat or by its hardware."
    expr: |
      (
        group without (method, slice, pod) (holder:inference_gpu_claim:ratio) and on (gpu_id) max by (gpu_id) ((avg_over_time(gpustack:gpu_utilization_ratio{job=~"inference_exporter.*"}[5m]) >= 0.25) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
        or
        group without (method, slice, pod) (holder:inference_gpu_claim:ratio) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) (avg_over_time(gpustack:num_requests_running{job=~"inference_exporter.*"}[5m]) > 0 or avg_over_time(gpustack:requests_in_flight{job=~"inference_exporter.*"}[5m]) > 0)
      )
      and on (gpu_id)
      max by (gpu_id) ((avg_over_time(gpustack:gpu_throttled{job=~"inference_exporter.*", reason=~"thermal|hardware"}[5m]) >= 0.5) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceGPUsIdle"
    annotations:
      description: "For 1h, {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has held {{ $value | printf \"%.2g\" }} GPUs and served no token."
      summary: "An engine holds GPUs and serves no tokens."
    expr: |
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role, team) (holder:inference_gpu_claim:ratio)
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) or rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[5m]) or rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*"}[5m]))
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) > 0 or rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[5m]) > 0 or rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*"}[5m]) > 0 or rate(gpustack:progress_total{job=~"inference_exporter.*"}[5m]) > 0)
    for: "1h"
    labels:
      severity: "info"
  - alert: "InferenceGPUSourceDown"
    annotations:
      description: "Exporter {{ $labels.instance }} has had no GPU readings for 10m, so it cannot see GPU faults, and its GPUs are missing from the costs."
      summary: "An exporter cannot read its GPUs."
    expr: |
      max by (cluster, cluster_name, job, instance) (inference_exporter_gpu_source_up{job=~"inference_exporter.*"}) == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceGPUReadingsMissing"
    annotations:
      description: "Exporter {{ $labels.instance }} gets no {{ $labels.family }} from {{ $labels.source }}. A new version may have renamed that metric."
      summary: "A GPU source answers, but a core reading is missing."
    expr: |
      max by (cluster, cluster_name, job, instance, source, family) (inference_exporter_gpu_source_missing_family{job=~"inference_exporter.*"})
    for: "15m"
    labels:
      severity: "warning"
- name: "inference-exporter"
  rules:
  - alert: "InferenceExporterAbsent"
    annotations:
      description: "No exporter has been scraped for 10m, so no alert on an engine can fire."
      summary: "Prometheus reaches no inference exporter."
    expr: |
      absent(up{job=~"inference_exporter.*"} == 1)
      unless on ()
      (fleet:inference_serving:bool == 0 unless on () up{job=~"inference_exporter.*"})
    for: "10m"
    labels:
      severity: "critical"
  - alert: "InferenceExporterDown"
    annotations:
      description: "Exporter {{ $labels.instance }} has failed every scrape for 10m, so its engines are not watched."
      summary: "Prometheus cannot scrape an inference exporter."
    expr: |
      up{job=~"inference_exporter.*"} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterReloadFailed"
    annotations:
      description: "Exporter {{ $labels.instance }} runs on its previous configuration, and would not start with the present one."
      summary: "An exporter refused its new configuration."
    expr: |
      inference_exporter_config_last_reload_successful{job=~"inference_exporter.*"} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterDiscoveryStale"
    annotations:
      description: "Exporter {{ $labels.instance }} last confirmed its {{ $labels.discovery }} targets {{ $value | humanizeDuration }} ago."
      summary: "An exporter cannot refresh its list of engines."
    expr: |
      inference_exporter_discovery_age_seconds{job=~"inference_exporter.*"} > 600
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceEngineSkipped"
    annotations:
      description: "Exporter {{ $labels.instance }} skips {{ $value }} of the engines that {{ $labels.discovery }} discovery has found, so no alert watches them. Its status page lists them, and says how to fix each."
      summary: "Discovery has found an engine that it cannot scrape."
    expr: |
      inference_exporter_discovery_skipped{job=~"inference_exporter.*", reason="invalid"} > 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterOrphanLeft"
    annotations:
      description: "Exporter {{ $labels.instance }} has seen {{ $labels.workload }} as an orphan for {{ $value | humanizeDuration }}."
      summary: "A workload that GPUStack no longer expects is still there."
    expr: |
      inference_exporter_cleanup_orphan_age_seconds{job=~"inference_exporter.*"} > 1800
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterCleanupBlind"
    annotations:
      description: "Every recent cleanup pass of exporter {{ $labels.instance }} failed, so it neither reports nor deletes orphans."
      summary: "An exporter cannot look for orphans."
    expr: |
      increase(inference_exporter_cleanup_spoilt_passes_total{job=~"inference_exporter.*"}[1800s]) > 0
      unless
      changes(inference_exporter_cleanup_last_good_pass_timestamp_seconds{job=~"inference_exporter.*"}[1800s]) > 0
    for: "15m"
    labels:
      severity: "warning"
