# Generated from the Jsonnet in mixin/. Do not edit.
groups:
- name: "inference-exporter-engines"
  rules:
  - alert: "InferenceModelDown"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-fleet?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "Every replica of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} has been down or gone for @@for@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "No replica of a model answers."
    expr: |
      deployment:inference_up:bool == 0
      or
      (max by (cluster, cluster_name, namespace, model_name, engine_role) ((inference_exporter_target_unreadable{@@inferenceExporterSelector@@, model_name!=""} or inference_exporter_target_up{@@inferenceExporterSelector@@, model_name!=""})) == 0 unless on () deployment:inference_up:bool)
    for: "@@inferenceTargetDownFor@@"
    labels:
      severity: "critical"
  - alert: "InferenceModelCrashLooping"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-fleet?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "No replica of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} answered for {{ $value | humanizePercentage }} of the last @@inferenceCrashLoopWindow@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A model keeps coming up and going down again."
    expr: |
      1 - avg_over_time(deployment:inference_up:bool[@@inferenceCrashLoopWindow@@]) > @@inferenceCrashLoopDownRatio@@
      and
      resets(deployment:inference_alive:bool[@@inferenceRestartWindow@@]) >= 2
      and
      deployment:inference_up:bool
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      last_over_time(deployment:inference_scaled_to_zero:bool[@@inferenceCrashLoopWindow@@])
    for: "0m"
    labels:
      severity: "critical"
  - alert: "InferenceTargetDown"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has failed every scrape for @@for@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "The exporter cannot read an engine."
    expr: |
      (inference_exporter_target_unreadable{@@inferenceExporterSelector@@} or inference_exporter_target_up{@@inferenceExporterSelector@@}) == 0
    for: "@@inferenceTargetDownFor@@"
    labels:
      severity: "warning"
  - alert: "InferenceMetricsUnreadable"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) may be serving, but its metrics cannot be read, so no alert can see its requests. The exporter's status page says what to fix."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine answers, but its metrics cannot be read."
    expr: |
      last_over_time(inference_exporter_target_unreadable{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceTargetFlapping"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) failed {{ $value | humanizePercentage }} of its scrapes in the last @@inferenceCrashLoopWindow@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine answers only now and then."
    expr: |
      1 - avg_over_time(replica:inference_up:bool[@@inferenceCrashLoopWindow@@]) > @@inferenceCrashLoopDownRatio@@
      and
      resets(replica:inference_up:bool[@@inferenceRestartWindow@@]) >= 2
      and
      replica:inference_up:bool
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      last_over_time(deployment:inference_scaled_to_zero:bool[@@inferenceCrashLoopWindow@@])
    for: "0m"
    labels:
      severity: "warning"
  - alert: "InferenceEngineRestarting"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) restarted {{ $value }} times in the last @@inferenceRestartWindow@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine keeps restarting."
    expr: |
      changes(inference_exporter_target_restarts_total{@@inferenceExporterSelector@@}[@@inferenceRestartWindow@@]) - resets(inference_exporter_target_restarts_total{@@inferenceExporterSelector@@}[@@inferenceRestartWindow@@]) >= @@inferenceRestarts@@
      and
      inference_exporter_target_restarts_total{@@inferenceExporterSelector@@}
    for: "0m"
    labels:
      severity: "warning"
  - alert: "InferenceNothingMapped"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has no metric that the exporter recognises, so no alert can see its requests."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine answers, but none of its metrics is recognised."
    expr: |
      inference_exporter_target_mapped_families{@@inferenceExporterSelector@@} == 0
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_info{@@inferenceExporterSelector@@, runtime=~"@@inferenceSilentWhenIdleRuntimes@@"}
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceCoreMetricsMissing"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) runs {{ $labels.runtime }} {{ or $labels.runtime_version \"of an unknown version\" }}, and does not report {{ $labels.family }}. A new version may have renamed that metric."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine has work, but lacks one of its core metrics."
    expr: |
      inference_exporter_target_missing_family{@@inferenceExporterSelector@@}
      * on (cluster, cluster_name, namespace, job, instance, model_instance_name) group_left (runtime, runtime_version)
      topk by (cluster, cluster_name, namespace, job, instance, model_instance_name) (1, inference_exporter_target_info{@@inferenceExporterSelector@@})
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceEngineStalled"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) holds {{ $value }} requests and has done no work for @@for@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine has work and makes no progress."
    expr: |
      (last_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or sum without (__name__) (last_over_time({@@inferenceExporterSelector@@, __name__=~"@@inferenceMetricPrefix@@(num_requests_running|num_requests_waiting)"}[@@inferenceFlatWindow@@]))) > 0
      and
      (rate(@@inferenceMetricPrefix@@progress_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) == 0 or sum without (engine) (rate(@@inferenceMetricPrefix@@progress_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])) == 0)
      unless
      sum without (finished_reason, outcome) (rate(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="success"}[@@inferenceFlatWindow@@])) > 0
      unless
      shard:inference_prefilling:bool
      unless
      ((@@inferenceMetricPrefix@@num_requests_running{@@inferenceExporterSelector@@, engine_role="decode"} == 0 or @@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, engine_role="frontend"}) and on (cluster, cluster_name, namespace, model_name) shard:inference_prefilling:bool)
      unless
      @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      (deployment:inference_up:bool{engine_role!=""} and on (cluster, cluster_name, namespace, model_name) deployment:inference_up:bool == 0)
    for: "@@inferenceStalledFor@@"
    labels:
      severity: "critical"
  - alert: "InferenceModelFailing"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-model?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "{{ $value | humanizePercentage }} of requests to {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} end in a server error."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Many of a model's requests fail."
    expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (replica:inference_requests:rate5m{outcome=~"failed"})
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (replica:inference_requests:rate5m)
      > @@inferenceModelFailureRatio@@
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (replica:inference_requests:rate5m{outcome=~"failed"}) * 300 >= @@inferenceMinFailures@@
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      (deployment:inference_up:bool{engine_role!=""} and on (cluster, cluster_name, namespace, model_name) deployment:inference_up:bool == 0)
    for: "5m"
    labels:
      severity: "critical"
  - alert: "InferenceEngineFailing"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) fails {{ $value | humanizePercentage }} of its requests."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Some of an engine's requests fail."
    expr: |
      sum without (outcome) (replica:inference_requests:rate5m{outcome=~"failed|failed_or_invalid"})
      /
      sum without (outcome) (replica:inference_requests:rate5m)
      > @@inferenceEngineFailureRatio@@
      and
      sum without (outcome) (replica:inference_requests:rate5m{outcome=~"failed|failed_or_invalid"}) * 300 >= @@inferenceMinFailures@@
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceRequestsRejected"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) refuses {{ $value | humanize }} requests a second."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine refuses requests because it is overloaded."
    expr: |
      ((sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]) and @@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@} offset 5m or deriv(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]) and resets(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]) == 0 or irate(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m]) and @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"} offset 5m or deriv(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m]) and resets(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m]) == 0 or irate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m])))) or sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m]) and @@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@} offset 5m or deriv(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m]) and resets(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m]) == 0 or irate(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m])))) > 0
      unless
      ((sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]) and @@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@} offset 5m or deriv(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]) and resets(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]) == 0 or irate(@@inferenceMetricPrefix@@requests_rejected_total{@@inferenceExporterSelector@@}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m]) and @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"} offset 5m or deriv(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m]) and resets(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m]) == 0 or irate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="rejected"}[5m])))) or sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m]) and @@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@} offset 5m or deriv(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m]) and resets(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m]) == 0 or irate(@@inferenceMetricPrefix@@http_unavailable_responses_total{@@inferenceExporterSelector@@}[5m])))) < @@inferenceRejectionRatio@@ * sum without (outcome) (replica:inference_requests:rate5m)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceKVTransfersFailing"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) loses {{ $value | humanize }} KV transfers a second."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "KV transfers between prefill and decode servers fail."
    expr: |
      sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]) and @@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@} offset 5m or deriv(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]) and resets(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]) == 0 or irate(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]))) > 0
      unless
      sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]) and @@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@} offset 5m or deriv(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]) and resets(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]) == 0 or irate(@@inferenceMetricPrefix@@kv_transfer_failures_total{@@inferenceExporterSelector@@}[5m]))) < @@inferenceKVTransferFailureRatio@@ * sum without (outcome) (replica:inference_requests:rate5m)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceDecodeSlow"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) takes {{ $value | humanizeDuration }} for each token."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine writes its answers very slowly."
    expr: |
      (
        rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_sum{@@inferenceExporterSelector@@, engine_role!="prefill"}[5m]) / (rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_count{@@inferenceExporterSelector@@, engine_role!="prefill"}[5m]) > 0)
        or
        rate(@@inferenceMetricPrefix@@time_per_output_token_seconds_sum{@@inferenceExporterSelector@@, engine_role!="prefill"}[5m]) / (rate(@@inferenceMetricPrefix@@time_per_output_token_seconds_count{@@inferenceExporterSelector@@, engine_role!="prefill"}[5m]) > 0)
        or
        rate(@@inferenceMetricPrefix@@decode_time_seconds_total{@@inferenceExporterSelector@@, engine_role!="prefill"}[5m]) / (rate(@@inferenceMetricPrefix@@generation_tokens_total{@@inferenceExporterSelector@@, engine_role!="prefill"}[5m]) > 0)
        or
        rate(@@inferenceMetricPrefix@@request_inference_time_seconds_sum{@@inferenceExporterSelector@@, engine_role!="prefill", runtime="TGI"}[5m]) / (rate(@@inferenceMetricPrefix@@generation_tokens_total{@@inferenceExporterSelector@@, engine_role!="prefill", runtime="TGI"}[5m]) > 0)
      ) > @@inferenceSlowDecodeSeconds@@
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceModelNearlyFull"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-model?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "The replicas of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} are about {{ $value | humanizePercentage }} full, and have been nearly full for @@for@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A model has almost no room for more load."
    expr: |
      avg by (cluster, cluster_name, namespace, model_name, engine_role) (
        last_over_time(@@inferenceMetricPrefix@@capacity_usage_ratio{@@inferenceExporterSelector@@, model_name!=""}[@@inferenceFlatWindow@@])
        or on (cluster, cluster_name, namespace, job, instance, model_instance_name)
        (replica:inference_busy:bool == 0 unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1)
      ) > @@inferenceNearlyFullRatio@@
    for: "@@inferenceNearlyFullFor@@"
    labels:
      severity: "warning"
  - alert: "InferenceQueueNotMoving"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value }} requests waiting and has started none for @@for@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Requests wait and none is admitted."
    expr: |
      ((last_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or last_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or clamp_min(round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) - rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_sum{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])), 0) or round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, runtime="Dynamo"}[@@inferenceFlatWindow@@])) and ignoring (outcome) @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@}) > 0
      and
      (
        rate(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0
        or
        rate(@@inferenceMetricPrefix@@request_queue_time_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])
        or
        rate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@, runtime="SGLang", engine_role="decode"}[@@inferenceFlatWindow@@]) > 0
        or
        rate(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])
        or
        (rate(@@inferenceMetricPrefix@@prompt_tokens_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or rate(@@inferenceMetricPrefix@@prompt_tokens_computed_total{@@inferenceExporterSelector@@, runtime="llama.cpp"}[@@inferenceFlatWindow@@]) or sum without (kind) (rate(@@inferenceMetricPrefix@@forwarded_tokens_total{@@inferenceExporterSelector@@, kind="prompt"}[@@inferenceFlatWindow@@])))
        or
        sum without (finished_reason, outcome) (rate(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="success"}[@@inferenceFlatWindow@@]))
      ) == 0
      or
      (last_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or last_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or clamp_min(round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) - rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_sum{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])), 0) or round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, runtime="Dynamo"}[@@inferenceFlatWindow@@])) and ignoring (outcome) @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@}) > 0 and ignoring (engine) rate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@, runtime="SGLang", engine_role="decode"}[@@inferenceFlatWindow@@]) == 0 unless ignoring (engine) rate(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0
      )
      unless
      shard:inference_prefilling:bool
      unless
      ((@@inferenceMetricPrefix@@num_requests_running{@@inferenceExporterSelector@@, engine_role="decode"} == 0 or @@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, engine_role="frontend"}) and on (cluster, cluster_name, namespace, model_name) shard:inference_prefilling:bool)
      unless
      @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{@@inferenceExporterSelector@@} == 1
    for: "@@inferenceQueueNotMovingFor@@"
    labels:
      severity: "warning"
  - alert: "InferenceQueueNeverEmpty"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has had at least {{ $value }} requests waiting at every recent scrape. Requests whose clients give up are not counted as errors."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine gets more requests than it can finish."
    expr: |
      (
        (sum without (waiting_reason) (min_over_time(@@inferenceMetricPrefix@@num_requests_waiting_by_reason{@@inferenceExporterSelector@@, waiting_reason="capacity"}[@@inferenceFlatWindow@@])) or min_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or min_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])) > 0 and rate(@@inferenceMetricPrefix@@request_queue_time_seconds_sum{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) / rate(@@inferenceMetricPrefix@@request_queue_time_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > @@inferenceStandingQueueWaitSeconds@@
        or
        (sum without (waiting_reason) (min_over_time(@@inferenceMetricPrefix@@num_requests_waiting_by_reason{@@inferenceExporterSelector@@, waiting_reason="capacity"}[@@inferenceFlatWindow@@])) or min_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or min_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])) > 0 unless ignoring (engine) (sum without (engine) ((sum without (waiting_reason) (avg_over_time(@@inferenceMetricPrefix@@num_requests_waiting_by_reason{@@inferenceExporterSelector@@, waiting_reason="capacity"}[@@inferenceFlatWindow@@])) or avg_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or avg_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))) <= @@inferenceStandingQueueWaitSeconds@@ * ((sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) and @@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@} offset @@inferenceFlatWindow@@ or deriv(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) and resets(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) == 0 or irate(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))) or sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome=~"success|finished"}[@@inferenceFlatWindow@@]) and @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome=~"success|finished"} offset @@inferenceFlatWindow@@ or deriv(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome=~"success|finished"}[@@inferenceFlatWindow@@]) and resets(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome=~"success|finished"}[@@inferenceFlatWindow@@]) == 0 or irate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome=~"success|finished"}[@@inferenceFlatWindow@@])))) or sum without (engine, finished_reason, outcome) ((rate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) and @@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@} offset @@inferenceFlatWindow@@ or deriv(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) and resets(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) == 0 or irate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])))) or rate(@@inferenceMetricPrefix@@request_queue_time_seconds_count{@@inferenceExporterSelector@@, runtime="TEI"}[@@inferenceFlatWindow@@]))
      )
      unless
      ((last_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or last_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or clamp_min(round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) - rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_sum{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])), 0) or round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, runtime="Dynamo"}[@@inferenceFlatWindow@@])) and ignoring (outcome) @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@}) > 0
      and
      (
        rate(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0
        or
        rate(@@inferenceMetricPrefix@@request_queue_time_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])
        or
        rate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@, runtime="SGLang", engine_role="decode"}[@@inferenceFlatWindow@@]) > 0
        or
        rate(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])
        or
        (rate(@@inferenceMetricPrefix@@prompt_tokens_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or rate(@@inferenceMetricPrefix@@prompt_tokens_computed_total{@@inferenceExporterSelector@@, runtime="llama.cpp"}[@@inferenceFlatWindow@@]) or sum without (kind) (rate(@@inferenceMetricPrefix@@forwarded_tokens_total{@@inferenceExporterSelector@@, kind="prompt"}[@@inferenceFlatWindow@@])))
        or
        sum without (finished_reason, outcome) (rate(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome="success"}[@@inferenceFlatWindow@@]))
      ) == 0
      or
      (last_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or last_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or clamp_min(round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) - rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_sum{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])), 0) or round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, runtime="Dynamo"}[@@inferenceFlatWindow@@])) and ignoring (outcome) @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@}) > 0 and ignoring (engine) rate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@, runtime="SGLang", engine_role="decode"}[@@inferenceFlatWindow@@]) == 0 unless ignoring (engine) rate(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0
       or sum without (engine) (rate(@@inferenceMetricPrefix@@progress_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])) == 0)
      unless
      @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{@@inferenceExporterSelector@@} == 1
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueSlow"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) keeps requests waiting for {{ $value | humanizeDuration }} on average."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Requests wait long before they start."
    expr: |
      rate(@@inferenceMetricPrefix@@request_queue_time_seconds_sum{@@inferenceExporterSelector@@}[5m]) / rate(@@inferenceMetricPrefix@@request_queue_time_seconds_count{@@inferenceExporterSelector@@}[5m]) > @@inferenceQueueWaitSeconds@@
      or ignoring (engine)
      sum without (engine) ((avg_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@, runtime!="TEI"}[5m]) or avg_over_time(@@inferenceMetricPrefix@@num_requests_pending{@@inferenceExporterSelector@@, runtime!="TEI"}[5m]) or clamp_min(round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, runtime!="TEI"}[5m]) - rate(@@inferenceMetricPrefix@@inter_token_latency_seconds_sum{@@inferenceExporterSelector@@, runtime!="TEI"}[5m])), 0) or round(avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@, runtime!="TEI", runtime="Dynamo"}[5m])) and ignoring (outcome) @@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, runtime!="TEI"})) / (sum without (outcome) (replica:inference_requests:rate5m) > 0) > @@inferenceQueueWaitSeconds@@
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceQueueDeep"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value }} requests waiting, and has had a deep queue for @@for@@."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Far more requests wait than run."
    expr: |
      last_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > @@inferenceQueueDepthRatio@@ * (last_over_time(@@inferenceMetricPrefix@@num_requests_running{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0)
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (last_over_time(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or last_over_time(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) or last_over_time(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))
      unless
      @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{@@inferenceExporterSelector@@} == 1
    for: "15m"
    labels:
      severity: "warning"
  - alert: "InferenceKVCacheSaturated"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) uses {{ $value | humanizePercentage }} of its KV cache, and requests wait or are preempted."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A full KV cache is holding requests back."
    expr: |
      last_over_time(@@inferenceMetricPrefix@@kv_cache_usage_ratio{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > @@inferenceKVCacheSaturatedRatio@@
      and
      (last_over_time(@@inferenceMetricPrefix@@num_requests_waiting{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0 or rate(@@inferenceMetricPrefix@@request_preemptions_total{@@inferenceExporterSelector@@}[5m]) > 0)
      unless
      @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{@@inferenceExporterSelector@@} == 1
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferencePreemptionsHigh"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has {{ $value | printf \"%.2f\" }} preemptions per completed request."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine keeps evicting running requests."
    expr: |
      sum without (engine, finished_reason, outcome) (rate(@@inferenceMetricPrefix@@request_preemptions_total{@@inferenceExporterSelector@@}[5m]))
      /
      ((sum without (engine, finished_reason, outcome) (rate(@@inferenceMetricPrefix@@request_success_total{@@inferenceExporterSelector@@}[5m])) or sum without (engine, finished_reason, outcome) (rate(@@inferenceMetricPrefix@@forwarded_requests_total{@@inferenceExporterSelector@@, outcome=~"success|finished"}[5m]))) or sum without (engine, finished_reason, outcome) (rate(@@inferenceMetricPrefix@@requests_finished_total{@@inferenceExporterSelector@@}[5m])))
      > @@inferencePreemptionRatio@@
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceKVCacheHeld"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-instance?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.instance }}&var-instance={{ urlquery . }}{{ end }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}{{ with $labels.model_instance_name }}&var-target={{ urlquery . }}{{ end }}"
      description: "{{ with $labels.engine }}Shard {{ . }} of {{ end }}{{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) holds {{ $value | humanizePercentage }} of its KV cache with no request running or waiting."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An idle engine does not release its KV cache."
    expr: |
      @@inferenceMetricPrefix@@kv_cache_usage_ratio{@@inferenceExporterSelector@@, @@inferenceKVCacheHeldSelector@@} > @@inferenceKVCacheHeldRatio@@
      and
      (@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@} or sum without (__name__) ({@@inferenceExporterSelector@@, __name__=~"@@inferenceMetricPrefix@@(num_requests_running|num_requests_waiting)"})) == 0
      unless
      rate(@@inferenceMetricPrefix@@progress_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0
      unless ignoring (engine, kind)
      (rate(@@inferenceMetricPrefix@@prompt_tokens_total{@@inferenceExporterSelector@@, engine=""}[@@inferenceFlatWindow@@]) > 0 or rate(@@inferenceMetricPrefix@@forwarded_tokens_total{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]) > 0)
      unless
      @@inferenceMetricPrefix@@engine_sleeping{@@inferenceExporterSelector@@} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{@@inferenceExporterSelector@@} == 1
    for: "15m"
    labels:
      severity: "warning"
- name: "inference-exporter-slo"
  rules:
  - alert: "InferenceLatencySLOFastBurn"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-model?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "Over 1h, {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} missed its objective for {{ $labels.objective }} at least {{ $value | humanizePercentage }} of the time."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A model is missing a latency objective."
    expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase1h)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase1h) > 14.4 * (1 - @@inferenceSLOObjective@@)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase5m)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase5m) > 14.4 * (1 - @@inferenceSLOObjective@@)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase1h) >= @@inferenceSLOMinRequests@@
      and ignoring (objective)
      (sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[1h])) >= @@inferenceSLOMinRequests@@ or sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(@@inferenceMetricPrefix@@e2e_request_latency_seconds_count{@@inferenceExporterSelector@@}[1h])) >= @@inferenceSLOMinRequests@@)
    for: "2m"
    labels:
      severity: "critical"
  - alert: "InferenceLatencySLOSlowBurn"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-model?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "Over 6h, {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} missed its objective for {{ $labels.objective }} at least {{ $value | humanizePercentage }} of the time."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A model is missing a latency objective."
    expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase6h)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase6h) > 6 * (1 - @@inferenceSLOObjective@@)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_misses:increase30m)
      /
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase30m) > 6 * (1 - @@inferenceSLOObjective@@)
      and
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, objective) (deployment:inference_objective_observations:increase6h) >= @@inferenceSLOMinRequests@@
      and ignoring (objective)
      (sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@}[6h])) >= @@inferenceSLOMinRequests@@ or sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name) (increase(@@inferenceMetricPrefix@@e2e_request_latency_seconds_count{@@inferenceExporterSelector@@}[6h])) >= @@inferenceSLOMinRequests@@)
    for: "15m"
    labels:
      severity: "critical"
  - alert: "InferenceLatencySLOUndecided"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-model?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "{{ $value | humanizePercentage }} of the latencies of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} may have missed the objective for {{ $labels.objective }}. Set it to a threshold that the engine can judge: {{ with $labels.lower_bound }}{{ . }}s{{ end }}{{ if and $labels.lower_bound $labels.upper_bound }} or {{ end }}{{ with $labels.upper_bound }}{{ . }}s{{ end }}."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine's buckets cannot tell whether a latency objective is met."
    expr: |
      (
        deployment:inference_objective_undecided:increase30m / deployment:inference_objective_observations:increase30m > 0
        and
        (deployment:inference_objective_undecided:increase30m + deployment:inference_objective_misses:increase30m) / deployment:inference_objective_observations:increase30m > (1 - @@inferenceSLOObjective@@)
        and
        deployment:inference_objective_observations:increase30m >= @@inferenceSLOMinRequests@@
        unless
        (sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (increase(@@inferenceMetricPrefix@@objective_latency_seconds_total{@@inferenceExporterSelector@@}[30m])) / deployment:inference_objective_observations:increase30m <= max by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (last_over_time(@@inferenceMetricPrefix@@objective_threshold_seconds{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])) unless on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) last_over_time(@@inferenceMetricPrefix@@objective_lower_bound_seconds{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))
      )
      * on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) group_left (lower_bound, upper_bound)
      topk by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (1, sgn(
        count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("upper_bound", last_over_time(@@inferenceMetricPrefix@@objective_bound_seconds{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))
        * on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) group_left (lower_bound)
        topk by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (1, count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("lower_bound", last_over_time(@@inferenceMetricPrefix@@objective_lower_bound_seconds{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@])))
        or on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective)
        count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("upper_bound", last_over_time(@@inferenceMetricPrefix@@objective_bound_seconds{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))
        or on (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective)
        count_values by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) ("lower_bound", last_over_time(@@inferenceMetricPrefix@@objective_lower_bound_seconds{@@inferenceExporterSelector@@}[@@inferenceFlatWindow@@]))
      ))
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceLatencySLOUnmeasurable"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-model?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "The buckets of {{ or $labels.model_name \"an unnamed model\" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}{{ with $labels.namespace }} in {{ . }}{{ end }} have no bound for {{ or $labels.objective \"@@inferenceSLOSeconds@@s\" }}, so the burn alerts leave those requests out."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine's buckets cannot measure a latency objective."
    expr: |
      group by (cluster, cluster_name, namespace, model_name, engine_role, runtime, objective) (
        (@@inferenceMetricPrefix@@objective_threshold_seconds{@@inferenceExporterSelector@@, engine_role!="prefill"} unless @@inferenceMetricPrefix@@objective_bound_seconds{@@inferenceExporterSelector@@} and on (cluster, cluster_name, namespace, model_name, engine_role) max_over_time(deployment:inference_serving:bool[1h]) == 1)
        or
        (@@inferenceMetricPrefix@@time_to_first_token_seconds_count{@@inferenceExporterSelector@@} unless ignoring (le) (@@inferenceMetricPrefix@@time_to_first_token_seconds_bucket{@@inferenceExporterSelector@@, le=~"\\Q@@inferenceSLOSeconds@@\\E(\\.0)?"} unless ignoring (le, bounds) @@inferenceMetricPrefix@@first_token_bounds_info{@@inferenceExporterSelector@@, bounds!~"(.*,)?\\Q@@inferenceSLOSeconds@@\\E(,.*)?"}) unless ignoring (objective) @@inferenceMetricPrefix@@objective_threshold_seconds{@@inferenceExporterSelector@@, objective="time_to_first_token"})
      )
    for: "15m"
    labels:
      severity: "info"
- name: "inference-exporter-gpus"
  rules:
  - alert: "InferenceGPUFault"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-gpus?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.host }}&var-host={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "GPU {{ $labels.gpu }} of {{ $labels.host }} {{ if $value }}reported Xid {{ $value }}{{ else }}is unhealthy or has uncorrected memory errors{{ end }}. It is held by {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }})."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A GPU that a model holds has a hardware fault."
    expr: |
      holder:inference_gpu_held_lately:bool
      * on (gpu_id) group_left ()
      (
        max by (gpu_id) (max_over_time(gpu:inference_new_xid:code{xid=~"@@inferenceGPUFaultXids@@"}[@@inferenceGPUFaultWindow@@]))
        or
        0 * max by (gpu_id) ((increase(@@inferenceMetricPrefix@@gpu_ecc_uncorrected_errors_total{@@inferenceExporterSelector@@}[@@inferenceGPUFaultWindow@@]) > 0 or @@inferenceMetricPrefix@@gpu_healthy{@@inferenceExporterSelector@@} == 0 unless (@@inferenceMetricPrefix@@gpu_last_xid{@@inferenceExporterSelector@@} == 79 and on (job, instance, gpu, gpu_uuid) max_over_time(@@inferenceMetricPrefix@@gpu_utilization_ratio{@@inferenceExporterSelector@@}[@@inferenceGPUFaultWindow@@]) > 0)) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
      )
    for: "1m"
    labels:
      severity: "critical"
  - alert: "InferenceGPUMissing"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-gpus?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.host }}&var-host={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "GPU {{ $labels.gpu }} of {{ $labels.host }} {{ if $value }}has vanished, though its source still answers{{ else }}cannot be read, since it or another GPU there has fallen off the bus{{ end }}. It was held by {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }})."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A GPU that a model held has vanished."
    expr: |
      holder:inference_gpu_missing:bool
      or
      0 * (holder:inference_gpu_unread:bool and on (job, instance, gpu) inference_exporter_gpu_source_lost_gpu{@@inferenceExporterSelector@@})
      or
      0 * (holder:inference_gpu_unread:bool and on (job, instance) inference_exporter_gpu_source_lost_gpu{@@inferenceExporterSelector@@, gpu=""})
    for: "2m"
    labels:
      severity: "critical"
  - alert: "InferenceGPUThrottled"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-gpus?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.host }}&var-host={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "GPU {{ $labels.gpu }} of {{ $labels.host }} has been throttled under load for @@for@@. It is held by {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }})."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A GPU under load is slowed down by heat or by its hardware."
    expr: |
      (
        group without (method, slice, pod) (holder:inference_gpu_claim:ratio) and on (gpu_id) max by (gpu_id) ((avg_over_time(@@inferenceMetricPrefix@@gpu_utilization_ratio{@@inferenceExporterSelector@@}[5m]) >= 0.25) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
        or
        group without (method, slice, pod) (holder:inference_gpu_claim:ratio) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) (avg_over_time(@@inferenceMetricPrefix@@num_requests_running{@@inferenceExporterSelector@@}[5m]) > 0 or avg_over_time(@@inferenceMetricPrefix@@requests_in_flight{@@inferenceExporterSelector@@}[5m]) > 0)
      )
      and on (gpu_id)
      max by (gpu_id) ((avg_over_time(@@inferenceMetricPrefix@@gpu_throttled{@@inferenceExporterSelector@@, reason=~"thermal|hardware"}[5m]) >= @@inferenceGPUThrottledRatio@@) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceGPUsIdle"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-gpus?from=now-3h{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.cluster_name }}&var-cluster_name={{ urlquery . }}{{ end }}{{ with $labels.host }}&var-host={{ urlquery . }}{{ end }}{{ with $labels.model_name }}&var-model={{ urlquery . }}{{ end }}{{ with $labels.namespace }}&var-namespace={{ urlquery . }}{{ end }}"
      description: "For @@for@@, {{ or $labels.model_name \"an unnamed model\" }} in {{ $labels.model_instance_name }} (exporter {{ $labels.instance }}) has held {{ $value | printf \"%.2g\" }} GPUs and served no token."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An engine holds GPUs and serves no tokens."
    expr: |
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role, @@inferenceCostLabels@@) (holder:inference_gpu_claim:ratio)
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (rate(@@inferenceMetricPrefix@@generation_tokens_total{@@inferenceExporterSelector@@}[5m]) or rate(@@inferenceMetricPrefix@@prompt_tokens_total{@@inferenceExporterSelector@@}[5m]) or rate(@@inferenceMetricPrefix@@forwarded_tokens_total{@@inferenceExporterSelector@@}[5m]))
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (rate(@@inferenceMetricPrefix@@generation_tokens_total{@@inferenceExporterSelector@@}[5m]) > 0 or rate(@@inferenceMetricPrefix@@prompt_tokens_total{@@inferenceExporterSelector@@}[5m]) > 0 or rate(@@inferenceMetricPrefix@@forwarded_tokens_total{@@inferenceExporterSelector@@}[5m]) > 0 or rate(@@inferenceMetricPrefix@@progress_total{@@inferenceExporterSelector@@}[5m]) > 0)
    for: "@@inferenceGPUIdleFor@@"
    labels:
      severity: "info"
  - alert: "InferenceGPUSourceDown"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} has had no GPU readings for @@for@@, so it cannot see GPU faults, and its GPUs are missing from the costs."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An exporter cannot read its GPUs."
    expr: |
      max by (cluster, cluster_name, job, instance) (inference_exporter_gpu_source_up{@@inferenceExporterSelector@@}) == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceGPUReadingsMissing"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} gets no {{ $labels.family }} from {{ $labels.source }}. A new version may have renamed that metric."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A GPU source answers, but a core reading is missing."
    expr: |
      max by (cluster, cluster_name, job, instance, source, family) (inference_exporter_gpu_source_missing_family{@@inferenceExporterSelector@@})
    for: "15m"
    labels:
      severity: "warning"
- name: "inference-exporter"
  rules:
  - alert: "InferenceExporterAbsent"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "No exporter has been scraped for @@for@@, so no alert on an engine can fire."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Prometheus reaches no inference exporter."
    expr: |
      absent(up{@@inferenceExporterSelector@@} == 1)
      unless on ()
      (fleet:inference_serving:bool == 0 unless on () up{@@inferenceExporterSelector@@})
    for: "10m"
    labels:
      severity: "critical"
  - alert: "InferenceExporterDown"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} has failed every scrape for @@for@@, so its engines are not watched."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Prometheus cannot scrape an inference exporter."
    expr: |
      up{@@inferenceExporterSelector@@} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterReloadFailed"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} runs on its previous configuration, and would not start with the present one."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An exporter refused its new configuration."
    expr: |
      inference_exporter_config_last_reload_successful{@@inferenceExporterSelector@@} == 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterDiscoveryStale"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} last confirmed its {{ $labels.discovery }} targets {{ $value | humanizeDuration }} ago."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An exporter cannot refresh its list of engines."
    expr: |
      inference_exporter_discovery_age_seconds{@@inferenceExporterSelector@@} > @@inferenceDiscoveryStaleSeconds@@
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceEngineSkipped"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} skips {{ $value }} of the engines that {{ $labels.discovery }} discovery has found, so no alert watches them. Its status page lists them, and says how to fix each."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "Discovery has found an engine that it cannot scrape."
    expr: |
      inference_exporter_discovery_skipped{@@inferenceExporterSelector@@, reason="invalid"} > 0
    for: "10m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterOrphanLeft"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Exporter {{ $labels.instance }} has seen {{ $labels.workload }} as an orphan for {{ $value | humanizeDuration }}."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "A workload that GPUStack no longer expects is still there."
    expr: |
      inference_exporter_cleanup_orphan_age_seconds{@@inferenceExporterSelector@@} > @@inferenceCleanupOverdueSeconds@@
    for: "5m"
    labels:
      severity: "warning"
  - alert: "InferenceExporterCleanupBlind"
    annotations:
      dashboard_url: "@@inferenceGrafanaURL@@/d/inference-exporter?from=now-3h{{ with $labels.instance }}&var-exporter={{ urlquery . }}{{ end }}"
      description: "Every recent cleanup pass of exporter {{ $labels.instance }} failed, so it neither reports nor deletes orphans."
      runbook_url: "@@inferenceRunbookURLPattern@@"
      summary: "An exporter cannot look for orphans."
    expr: |
      increase(inference_exporter_cleanup_spoilt_passes_total{@@inferenceExporterSelector@@}[@@inferenceCleanupOverdueSeconds@@s]) > 0
      unless
      changes(inference_exporter_cleanup_last_good_pass_timestamp_seconds{@@inferenceExporterSelector@@}[@@inferenceCleanupOverdueSeconds@@s]) > 0
    for: "15m"
    labels:
      severity: "warning"
