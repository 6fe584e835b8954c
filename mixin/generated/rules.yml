# Generated from the Jsonnet in mixin/. Do not edit.
groups:
- name: "inference-exporter-models.rules"
  rules:
  - expr: |
      sum by (model_name, engine_role) ((gpustack:requests_in_flight{job=~"inference_exporter.*", model_name!=""} or sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)", model_name!=""})))
    record: "model:inference_requests_in_flight:sum"
  - expr: |
      sum by (model_name, engine_role) (gpustack:num_requests_waiting{job=~"inference_exporter.*", model_name!=""})
    record: "model:inference_requests_waiting:sum"
  - expr: |
      max by (model_name, engine_role) (gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*", model_name!=""})
    record: "model:inference_kv_cache_usage_ratio:max"
  - expr: |
      sum by (model_name, engine_role) ((((rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[5m]) and gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""} offset 5m or deriv(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[5m]) and resets(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[5m]) == 0 or irate(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[5m])) and gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}) or ((((rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"}[5m]) and gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"} offset 5m or deriv(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"}[5m]) and resets(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"}[5m]) == 0 or irate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"}[5m])) and gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"}) or on (cluster, cluster_name, namespace, model_name) topk by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) (1, ((rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"}[5m]) and gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"} offset 5m or deriv(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"}[5m]) and resets(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"}[5m]) == 0 or irate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"}[5m])) and gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"})) or on (cluster, cluster_name, namespace, model_name) ((rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"}[5m]) and gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"} offset 5m or deriv(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"}[5m]) and resets(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"}[5m]) == 0 or irate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"}[5m])) and gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"})) unless on (cluster, cluster_name, namespace, model_name) {job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting|request_success_total|requests_finished_total)", model_name!="", engine_role!~"frontend|prefill"})))
      unless
      group by (model_name, engine_role) (((gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""} > 0 unless rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[5m])) or (((gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"} > 0 unless rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="frontend", kind="generation"}[5m])) or on (cluster, cluster_name, namespace, model_name) topk by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) (1, (gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"} > 0 unless rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="", kind="generation"}[5m]))) or on (cluster, cluster_name, namespace, model_name) (gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"} > 0 unless rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!="", engine_role="prefill", kind!="generation", kind="generation"}[5m]))) unless on (cluster, cluster_name, namespace, model_name) {job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting|request_success_total|requests_finished_total)", model_name!="", engine_role!~"frontend|prefill"})))
    record: "model:inference_generation_tokens:rate5m"
- name: "inference-exporter-deployments.rules"
  rules:
  - expr: |
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) ((gpustack:requests_in_flight{job=~"inference_exporter.*", model_name!=""} or sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)", model_name!=""})))
    record: "replica:inference_requests_in_flight:sum"
  - expr: |
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:num_requests_waiting_by_reason{job=~"inference_exporter.*", model_name!="", waiting_reason="capacity"}) or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:num_requests_waiting{job=~"inference_exporter.*", model_name!=""})
    record: "replica:inference_requests_waiting:sum"
  - expr: |
      group by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (
        replica:inference_requests_in_flight:sum > 0
        or
        replica:inference_requests_in_flight:sum unless replica:inference_requests_in_flight:sum offset 1m
        or
        replica:inference_requests_in_flight:sum and (sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (increase(gpustack:progress_total{job=~"inference_exporter.*", model_name!=""}[3m])) >= 50 or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (increase(gpustack:prompt_tokens_total{job=~"inference_exporter.*", model_name!=""}[3m])) >= 50 or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (increase(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[3m])) >= 50 or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (increase(gpustack:forwarded_tokens_total{job=~"inference_exporter.*", model_name!=""}[3m])) >= 50 or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (increase(gpustack:request_success_total{job=~"inference_exporter.*", model_name!=""}[3m])) > 0 unless sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:prompt_tokens_total{job=~"inference_exporter.*", model_name!=""}))
      )
      or
      0 * replica:inference_requests_in_flight:sum
    record: "replica:inference_busy:bool"
  - expr: |
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*", model_name!=""}[1m]) or rate(gpustack:inter_token_latency_seconds_sum{job=~"inference_exporter.*", model_name!=""}[3m])) / (sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (rate(gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", model_name!=""}[1m]) or rate(gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", model_name!=""}[3m])) > 0) or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (rate(gpustack:decode_time_seconds_total{job=~"inference_exporter.*", model_name!=""}[1m]) or rate(gpustack:decode_time_seconds_total{job=~"inference_exporter.*", model_name!=""}[3m])) / (sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[1m]) or rate(gpustack:generation_tokens_total{job=~"inference_exporter.*", model_name!=""}[3m])) > 0)
    record: "replica:inference_output_seconds:mean"
  - expr: |
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:unloaded_time_per_token_seconds{job=~"inference_exporter.*", model_name!=""}) * (1 + sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (rate(gpustack:spec_decode_accepted_tokens_total{job=~"inference_exporter.*", model_name!=""}[1m]) or rate(gpustack:spec_decode_accepted_tokens_total{job=~"inference_exporter.*", model_name!=""}[3m])) / (sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (rate(gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", model_name!=""}[1m]) or rate(gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", model_name!=""}[3m])) > 0)) or sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:unloaded_time_per_token_seconds{job=~"inference_exporter.*", model_name!=""})
    record: "replica:inference_output_seconds:unloaded"
  - expr: |
      (1 - replica:inference_output_seconds:unloaded / replica:inference_output_seconds:mean) / (1 - replica:inference_output_seconds:unloaded / max by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:objective_threshold_seconds{job=~"inference_exporter.*", model_name!="", objective="inter_token_latency"}) > 0) > sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:capacity_usage_1m_ratio{job=~"inference_exporter.*", model_name!=""} or gpustack:capacity_usage_ratio{job=~"inference_exporter.*", model_name!=""})
      or
      sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (gpustack:capacity_usage_1m_ratio{job=~"inference_exporter.*", model_name!=""} or gpustack:capacity_usage_ratio{job=~"inference_exporter.*", model_name!=""})
    record: "replica:inference_capacity_usage:sum"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role) (replica:inference_requests_in_flight:sum or last_over_time(replica:inference_requests_in_flight:sum[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_requests_in_flight:sum[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0)
    record: "deployment:inference_requests_in_flight:sum"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role) (replica:inference_requests_waiting:sum or last_over_time(replica:inference_requests_waiting:sum[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_requests_waiting:sum[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0)
    record: "deployment:inference_requests_waiting:sum"
  - expr: |
      avg by (cluster, cluster_name, namespace, model_name, engine_role) ((replica:inference_capacity_usage:sum or last_over_time(replica:inference_capacity_usage:sum[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_capacity_usage:sum[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0) > 0) * count by (cluster, cluster_name, namespace, model_name, engine_role) ((replica:inference_capacity_usage:sum or last_over_time(replica:inference_capacity_usage:sum[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_capacity_usage:sum[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0) > 0 or ((replica:inference_busy:bool or last_over_time(replica:inference_busy:bool[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_busy:bool[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0) == 1 unless (replica:inference_capacity_usage:sum or last_over_time(replica:inference_capacity_usage:sum[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_capacity_usage:sum[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0)))
      or
      max by (cluster, cluster_name, namespace, model_name, engine_role) (replica:inference_busy:bool or last_over_time(replica:inference_busy:bool[5m]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 0 or last_over_time(replica:inference_busy:bool[5m]) and on (job, instance) up{job=~"inference_exporter.*"} == 0) == 0
    record: "deployment:inference_capacity_usage:sum"
  - expr: |
      deployment:inference_capacity_usage:sum / 0.7
    record: "deployment:inference_replicas_needed:sum"
- name: "inference-exporter-availability.rules"
  rules:
  - expr: |
      time() * group by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting|requests_in_flight|request_success_total|forwarded_requests_total|prompt_tokens_total)"})
      or on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (
        last_over_time(replica:inference_last_seen:timestamp[2h])
        == on (cluster, cluster_name, namespace, job, instance, model_instance_name) group_left ()
        max by (cluster, cluster_name, namespace, job, instance, model_instance_name) (last_over_time(replica:inference_last_seen:timestamp[2h]))
        and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
        inference_exporter_target_up{job=~"inference_exporter.*"}
      )
      or on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      time() * group by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) ((inference_exporter_target_unreadable{job=~"inference_exporter.*"} or inference_exporter_target_up{job=~"inference_exporter.*"}) == 1)
    record: "replica:inference_last_seen:timestamp"
  - expr: |
      0 * replica:inference_last_seen:timestamp
      + on (cluster, cluster_name, namespace, job, instance, model_instance_name) group_left ()
      max by (cluster, cluster_name, namespace, job, instance, model_instance_name) ((inference_exporter_target_unreadable{job=~"inference_exporter.*"} or inference_exporter_target_up{job=~"inference_exporter.*"}))
    record: "replica:inference_up:bool"
  - expr: |
      group by (cluster, cluster_name, namespace, model_name, engine_role) (
      ((gpustack:requests_in_flight{job=~"inference_exporter.*"} or sum without (__name__) ({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting)"})) > 0
      or gpustack:progress_total{job=~"inference_exporter.*", runtime!="SGLang"} > gpustack:progress_total{job=~"inference_exporter.*", runtime!="SGLang"} offset 1m
      or gpustack:request_success_total{job=~"inference_exporter.*"} > gpustack:request_success_total{job=~"inference_exporter.*"} offset 1m
      or gpustack:request_failures_total{job=~"inference_exporter.*"} > gpustack:request_failures_total{job=~"inference_exporter.*"} offset 1m
      or gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"} > gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"} offset 1m
      or gpustack:forwarded_requests_total{job=~"inference_exporter.*"} > gpustack:forwarded_requests_total{job=~"inference_exporter.*"} offset 1m)
      unless
      gpustack:engine_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_sleeping{job=~"inference_exporter.*"} == 1
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      inference_exporter_target_on_demand{job=~"inference_exporter.*"}
      )
      or
      group by (cluster, cluster_name, namespace, model_name, engine_role) (replica:inference_up:bool and on (cluster, cluster_name, namespace, job, instance, model_instance_name) (gpustack:http_responses_total{job=~"inference_exporter.*", runtime="SGLang"} > gpustack:http_responses_total{job=~"inference_exporter.*", runtime="SGLang"} offset 1m or gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", runtime="SGLang"} > gpustack:inter_token_latency_seconds_count{job=~"inference_exporter.*", runtime="SGLang"} offset 1m) unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_on_demand{job=~"inference_exporter.*"})
      or
      0 * group by (cluster, cluster_name, namespace, model_name, engine_role) (
        replica:inference_up:bool and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} == 1 and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_up{job=~"inference_exporter.*"} offset 1m == 1
        unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
        (last_over_time({job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting|requests_in_flight|request_success_total|forwarded_requests_total|prompt_tokens_total)"}[3m]) unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) {job=~"inference_exporter.*", __name__=~"gpustack:(num_requests_running|num_requests_waiting|requests_in_flight|request_success_total|forwarded_requests_total|prompt_tokens_total)"})
        or
        replica:inference_up:bool and on (cluster, cluster_name, namespace, job, instance, model_instance_name) inference_exporter_target_on_demand{job=~"inference_exporter.*"}
      )
    record: "deployment:inference_serving:bool"
  - expr: |
      1 - (last_over_time(deployment:inference_serving:bool[2h]) == 0)
      unless on (cluster, cluster_name, namespace, model_name, engine_role)
      replica:inference_up:bool
    record: "deployment:inference_scaled_to_zero:bool"
  - expr: |
      min by (cluster, cluster_name, namespace, model_name, engine_role) (max by (cluster, cluster_name, namespace, model_name, engine_role, runtime) (
        replica:inference_up:bool{model_name=""} * on (cluster, cluster_name, namespace, job, instance, model_instance_name) group_left (runtime) topk by (cluster, cluster_name, namespace, job, instance, model_instance_name) (1, inference_exporter_target_info{job=~"inference_exporter.*"})
      ))
      or
      max by (cluster, cluster_name, namespace, model_name, engine_role) (replica:inference_up:bool)
      or on (cluster, cluster_name, namespace, model_name, engine_role)
      (
        0 * (last_over_time(deployment:inference_serving:bool[2h]) == 1)
        unless on (cluster, cluster_name, namespace, model_name, engine_role)
        (last_over_time(replica:inference_last_seen:timestamp[2h]) and on (cluster, cluster_name, namespace, job, instance, model_instance_name) replica:inference_up:bool)
      )
      or on (cluster, cluster_name, namespace, model_name, engine_role)
      max by (cluster, cluster_name, namespace, model_name, engine_role) ((inference_exporter_target_unreadable{job=~"inference_exporter.*", model_name!="", engine_role!=""} or inference_exporter_target_up{job=~"inference_exporter.*", model_name!="", engine_role!=""}) unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) replica:inference_up:bool)
      or on (cluster, cluster_name, namespace, model_name)
      max by (cluster, cluster_name, namespace, model_name, engine_role) ((inference_exporter_target_unreadable{job=~"inference_exporter.*", model_name!=""} or inference_exporter_target_up{job=~"inference_exporter.*", model_name!=""}) unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) replica:inference_up:bool)
      or on (cluster, cluster_name, namespace)
      max by (cluster, cluster_name, namespace, model_name, engine_role) ((inference_exporter_target_unreadable{job=~"inference_exporter.*", model_name=""} or inference_exporter_target_up{job=~"inference_exporter.*", model_name=""}) unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) replica:inference_up:bool)
    record: "deployment:inference_up:bool"
  - expr: |
      group by (cluster, cluster_name, namespace, model_name, engine_role) (
        replica:inference_up:bool
        and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
        max_over_time(inference_exporter_target_up{job=~"inference_exporter.*"}[20m]) == 1
        unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
        irate(inference_exporter_target_failures_total{job=~"inference_exporter.*", reason!="timeout"}[3m]) > 0
      )
      or
      deployment:inference_up:bool
    record: "deployment:inference_alive:bool"
  - expr: |
      max(deployment:inference_serving:bool) or max(last_over_time(fleet:inference_serving:bool[2h]))
    record: "fleet:inference_serving:bool"
- name: "inference-exporter-engines.rules"
  rules:
  - expr: |
      (min without (status_class) (sum without (engine, finished_reason, outcome) ((rate(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="2xx"}[5m]) and gpustack:http_responses_total{job=~"inference_exporter.*", status_class="2xx"} offset 5m or deriv(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="2xx"}[5m]) and resets(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="2xx"}[5m]) == 0 or irate(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="2xx"}[5m]))) or ((sum without (engine, finished_reason, outcome) ((rate(gpustack:request_success_total{job=~"inference_exporter.*"}[5m]) and gpustack:request_success_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:request_success_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:request_success_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:request_success_total{job=~"inference_exporter.*"}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[5m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"} offset 5m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[5m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[5m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome=~"success|finished"}[5m])))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_finished_total{job=~"inference_exporter.*"}[5m]) and gpustack:requests_finished_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:requests_finished_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:requests_finished_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:requests_finished_total{job=~"inference_exporter.*"}[5m]))))) or clamp_min(sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_received_total{job=~"inference_exporter.*"}[5m]) and gpustack:requests_received_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:requests_received_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:requests_received_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:requests_received_total{job=~"inference_exporter.*"}[5m]))) - (sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]) and gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:request_failures_total{job=~"inference_exporter.*"}[5m]) and gpustack:request_failures_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:request_failures_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:request_failures_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:request_failures_total{job=~"inference_exporter.*"}[5m])))), 0))
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (inference_exporter_target_up{job=~"inference_exporter.*"} == 1 or inference_exporter_target_up{job=~"inference_exporter.*"} unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) irate(inference_exporter_target_failures_total{job=~"inference_exporter.*", reason!="timeout"}[3m]) > 0)
    labels:
      outcome: "succeeded"
    record: "replica:inference_requests:rate5m"
  - expr: |
      max without (status_class) (sum without (engine, finished_reason, outcome) ((rate(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="5xx"}[5m]) and gpustack:http_responses_total{job=~"inference_exporter.*", status_class="5xx"} offset 5m or deriv(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="5xx"}[5m]) and resets(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="5xx"}[5m]) == 0 or irate(gpustack:http_responses_total{job=~"inference_exporter.*", status_class="5xx"}[5m]))) or (sum without (engine, finished_reason, outcome) ((rate(gpustack:request_failures_total{job=~"inference_exporter.*", runtime!~""}[5m]) and gpustack:request_failures_total{job=~"inference_exporter.*", runtime!~""} offset 5m or deriv(gpustack:request_failures_total{job=~"inference_exporter.*", runtime!~""}[5m]) and resets(gpustack:request_failures_total{job=~"inference_exporter.*", runtime!~""}[5m]) == 0 or irate(gpustack:request_failures_total{job=~"inference_exporter.*", runtime!~""}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime!~"", outcome="failure"}[5m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime!~"", outcome="failure"} offset 5m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime!~"", outcome="failure"}[5m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime!~"", outcome="failure"}[5m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime!~"", outcome="failure"}[5m])))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="vLLM", finished_reason="error"}[5m]) and gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="vLLM", finished_reason="error"} offset 5m or deriv(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="vLLM", finished_reason="error"}[5m]) and resets(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="vLLM", finished_reason="error"}[5m]) == 0 or irate(gpustack:requests_finished_total{job=~"inference_exporter.*", runtime="vLLM", finished_reason="error"}[5m]))))
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (inference_exporter_target_up{job=~"inference_exporter.*"} == 1 or inference_exporter_target_up{job=~"inference_exporter.*"} unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) irate(inference_exporter_target_failures_total{job=~"inference_exporter.*", reason!="timeout"}[3m]) > 0)
    labels:
      outcome: "failed"
    record: "replica:inference_requests:rate5m"
  - expr: |
      ((sum without (engine, finished_reason, outcome) ((rate(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]) and gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:requests_unsuccessful_total{job=~"inference_exporter.*"}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="unsuccessful"}[5m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="unsuccessful"} offset 5m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="unsuccessful"}[5m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="unsuccessful"}[5m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", outcome="unsuccessful"}[5m])))) or (sum without (engine, finished_reason, outcome) ((rate(gpustack:request_failures_total{job=~"inference_exporter.*", runtime=~""}[5m]) and gpustack:request_failures_total{job=~"inference_exporter.*", runtime=~""} offset 5m or deriv(gpustack:request_failures_total{job=~"inference_exporter.*", runtime=~""}[5m]) and resets(gpustack:request_failures_total{job=~"inference_exporter.*", runtime=~""}[5m]) == 0 or irate(gpustack:request_failures_total{job=~"inference_exporter.*", runtime=~""}[5m]))) or sum without (engine, finished_reason, outcome) ((rate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime=~"", outcome="failure"}[5m]) and gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime=~"", outcome="failure"} offset 5m or deriv(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime=~"", outcome="failure"}[5m]) and resets(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime=~"", outcome="failure"}[5m]) == 0 or irate(gpustack:forwarded_requests_total{job=~"inference_exporter.*", runtime=~"", outcome="failure"}[5m])))))
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (inference_exporter_target_up{job=~"inference_exporter.*"} == 1 or inference_exporter_target_up{job=~"inference_exporter.*"} unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) irate(inference_exporter_target_failures_total{job=~"inference_exporter.*", reason!="timeout"}[3m]) > 0)
    labels:
      outcome: "failed_or_invalid"
    record: "replica:inference_requests:rate5m"
  - expr: |
      (delta(gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*"}[3m]) > bool 0) == 1
      and
      resets(gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*"}[5m]) == 0
      and
      (rate(gpustack:progress_total{job=~"inference_exporter.*"}[3m]) == 0 or gpustack:kv_cache_usage_ratio{job=~"inference_exporter.*", engine_role="prefill"})
    record: "shard:inference_prefilling:bool"
- name: "inference-exporter-slo.rules"
  rules:
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[5m]) + clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[5m]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[5m])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[5m]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[5m])), 0)
      or
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[5m])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[5m]) - sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[5m]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[5m])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[5m]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_misses:increase5m"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      clamp_min(increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[5m]) - clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[5m]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[5m])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[5m]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[5m])), 0)
      or
      increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[5m]), 0)
      )
    record: "deployment:inference_objective_undecided:increase5m"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_observations_total{job=~"inference_exporter.*"}[5m])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[5m]) and sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[5m]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[5m])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[5m]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_observations:increase5m"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_undecided:increase5m{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase5m{objective="time_to_first_token"}) > 0)
    record: "model:inference_slo_undecided:ratio_rate5m"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_misses:increase5m{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase5m{objective="time_to_first_token"}) > 0)
      unless
      (sum by (model_name, engine_role) (deployment:inference_objective_misses:increase5m{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase5m{objective="time_to_first_token"}) > 0) <= (1 - 0.99)) + model:inference_slo_undecided:ratio_rate5m > (1 - 0.99)
    record: "model:inference_slo_misses:ratio_rate5m"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[30m]) + clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[30m]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[30m])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[30m]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[30m])), 0)
      or
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[30m])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[30m]) - sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[30m]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[30m])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[30m]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_misses:increase30m"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      clamp_min(increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[30m]) - clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[30m]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[30m])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[30m]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[30m])), 0)
      or
      increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[30m]), 0)
      )
    record: "deployment:inference_objective_undecided:increase30m"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_observations_total{job=~"inference_exporter.*"}[30m])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[30m]) and sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[30m]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[30m])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[30m]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_observations:increase30m"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_undecided:increase30m{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase30m{objective="time_to_first_token"}) > 0)
    record: "model:inference_slo_undecided:ratio_rate30m"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_misses:increase30m{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase30m{objective="time_to_first_token"}) > 0)
      unless
      (sum by (model_name, engine_role) (deployment:inference_objective_misses:increase30m{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase30m{objective="time_to_first_token"}) > 0) <= (1 - 0.99)) + model:inference_slo_undecided:ratio_rate30m > (1 - 0.99)
    record: "model:inference_slo_misses:ratio_rate30m"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[1h]) + clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[1h]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[1h])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[1h]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[1h])), 0)
      or
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[1h])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[1h]) - sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[1h]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[1h])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[1h]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_misses:increase1h"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      clamp_min(increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[1h]) - clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[1h]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[1h])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[1h]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[1h])), 0)
      or
      increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[1h]), 0)
      )
    record: "deployment:inference_objective_undecided:increase1h"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_observations_total{job=~"inference_exporter.*"}[1h])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[1h]) and sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[1h]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[1h])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[1h]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_observations:increase1h"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_undecided:increase1h{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase1h{objective="time_to_first_token"}) > 0)
    record: "model:inference_slo_undecided:ratio_rate1h"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_misses:increase1h{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase1h{objective="time_to_first_token"}) > 0)
      unless
      (sum by (model_name, engine_role) (deployment:inference_objective_misses:increase1h{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase1h{objective="time_to_first_token"}) > 0) <= (1 - 0.99)) + model:inference_slo_undecided:ratio_rate1h > (1 - 0.99)
    record: "model:inference_slo_misses:ratio_rate1h"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[6h]) + clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[6h]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[6h])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[6h]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[6h])), 0)
      or
      increase(gpustack:objective_misses_total{job=~"inference_exporter.*"}[6h])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[6h]) - sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[6h]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[6h])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[6h]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_misses:increase6h"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      clamp_min(increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[6h]) - clamp_min((increase(gpustack:objective_latency_seconds_total{job=~"inference_exporter.*"}[6h]) - increase(gpustack:objective_latency_ceiling_seconds_total{job=~"inference_exporter.*"}[6h])) / (last_over_time(gpustack:objective_bound_seconds{job=~"inference_exporter.*"}[6h]) - last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*"}[6h])), 0)
      or
      increase(gpustack:objective_undecided_total{job=~"inference_exporter.*"}[6h]), 0)
      )
    record: "deployment:inference_objective_undecided:increase6h"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name, engine_role, served_model_name, runtime, objective) (
      increase(gpustack:objective_observations_total{job=~"inference_exporter.*"}[6h])
      or
      label_replace(
        increase(gpustack:time_to_first_token_seconds_count{job=~"inference_exporter.*"}[6h]) and sum without (le) (increase(gpustack:time_to_first_token_seconds_bucket{job=~"inference_exporter.*", le=~"\\Q10\\E(\\.0)?"}[6h]))
        unless ignoring (objective) last_over_time(gpustack:objective_threshold_seconds{job=~"inference_exporter.*", objective="time_to_first_token"}[6h])
        unless ignoring (bounds) last_over_time(gpustack:first_token_bounds_info{job=~"inference_exporter.*", bounds!~"(.*,)?\\Q10\\E(,.*)?"}[6h]),
        "objective", "time_to_first_token", "", ""
      )
      )
    record: "deployment:inference_objective_observations:increase6h"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_undecided:increase6h{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase6h{objective="time_to_first_token"}) > 0)
    record: "model:inference_slo_undecided:ratio_rate6h"
  - expr: |
      sum by (model_name, engine_role) (deployment:inference_objective_misses:increase6h{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase6h{objective="time_to_first_token"}) > 0)
      unless
      (sum by (model_name, engine_role) (deployment:inference_objective_misses:increase6h{objective="time_to_first_token"}) / (sum by (model_name, engine_role) (deployment:inference_objective_observations:increase6h{objective="time_to_first_token"}) > 0) <= (1 - 0.99)) + model:inference_slo_undecided:ratio_rate6h > (1 - 0.99)
    record: "model:inference_slo_misses:ratio_rate6h"
- name: "inference-exporter-gpus.rules"
  rules:
  - expr: |
      topk by (job, instance, gpu, gpu_uuid) (1, group by (cluster, cluster_name, job, instance, gpu, gpu_uuid, gpu_id, gpu_model, host) (label_replace(
        label_replace(label_replace(label_replace(gpustack:gpu_info{job=~"inference_exporter.*", slice="", gpu_uuid=~".*[^0-].*"}, "at", "$1", "instance", "(.+)"), "at", "$1", "host", "(.+)"), "gpu_id", "$1", "gpu_uuid", "(.+)")
        or
        label_replace(label_join(label_replace(label_replace(gpustack:gpu_info{job=~"inference_exporter.*", slice="", gpu_uuid!~".*[^0-].*"}, "at", "$1", "instance", "(.+)"), "at", "$1", "host", "(.+)"), "gpu_id", "/", "cluster", "cluster_name", "at", "gpu"), "gpu_id", "$1", "gpu_id", "/*(.+)"),
        "host", "$1", "at", "(.+)"
      )))
    record: "gpu:inference_seen:bool"
  - expr: |
      max by (gpu_id) ((((rate(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m]) and gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m])) and gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}) > 0 and gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"} offset 5m) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
      or
      max by (gpu_id) ((((rate(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m]) and gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}[5m])) and gpustack:gpu_energy_joules_total{job=~"inference_exporter.*"}) > 0) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
      or
      max by (gpu_id) ((avg_over_time(gpustack:gpu_power_watts{job=~"inference_exporter.*"}[5m]) and gpustack:gpu_power_watts{job=~"inference_exporter.*"}) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
    record: "gpu:inference_watts:max"
  - expr: |
      max by (gpu_id) ((gpustack:gpu_price_per_hour{job=~"inference_exporter.*"}) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
    record: "gpu:inference_price_per_hour:max"
  - expr: |
      max by (cluster, cluster_name, namespace, job, instance, model_instance_name, pod, model_name, engine_role, gpu_id, slice, team, gpu, gpu_model, host, method) (gpustack:instance_gpu_share_ratio{job=~"inference_exporter.*"} * on (job, instance, gpu, gpu_uuid) group_left (gpu_id, gpu_model, host) gpu:inference_seen:bool)
    record: "holder:inference_gpu_claim:ratio"
  - expr: |
      group without (method, slice, pod) (last_over_time(holder:inference_gpu_claim:ratio[10m]))
      or
      last_over_time(holder:inference_gpu_held_lately:bool[10m]) and on (cluster, cluster_name, namespace, model_name, engine_role) deployment:inference_up:bool == 0
    record: "holder:inference_gpu_held_lately:bool"
  - expr: |
      (holder:inference_gpu_held_lately:bool or last_over_time(holder:inference_gpu_unread:bool[10m]))
      and on (job, instance)
      inference_exporter_gpu_source_up{job=~"inference_exporter.*"} == 0
    record: "holder:inference_gpu_unread:bool"
  - expr: |
      topk by (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice) (1, max by (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice, team) (holder:inference_gpu_claim:ratio))
      / on (gpu_id) group_left ()
      clamp_min(sum by (gpu_id) (topk by (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice) (1, max by (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice, team) (holder:inference_gpu_claim:ratio))), 1)
    record: "holder:inference_gpu_share:ratio"
  - expr: |
      max by (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice, team) (
        sgn(holder:inference_gpu_claim:ratio + 1)
        * on (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) group_left ()
        (
          max by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) (sum by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name, engine_role) (((rate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) and gpustack:generation_tokens_total{job=~"inference_exporter.*"} offset 5m or deriv(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) and resets(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) == 0 or irate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m])) and gpustack:generation_tokens_total{job=~"inference_exporter.*"})))
          /
          count by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) (holder:inference_gpu_claim:ratio)
        )
      )
      and
      holder:inference_gpu_share:ratio
    record: "holder:inference_generation_tokens:rate5m"
  - expr: |
      group by (cluster, cluster_name, namespace, model_name) ((gpustack:generation_tokens_total{job=~"inference_exporter.*"} > 0 unless rate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m])))
    record: "holder:inference_tokens_unrated:bool"
  - expr: |
      (max by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) (gpustack:replica_hosts{job=~"inference_exporter.*"}) - 1 or 0 * group by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) ({job=~"inference_exporter.*", __name__=~"gpustack:(generation_tokens_total|forwarded_tokens_total)"}))
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name)
      holder:inference_gpu_claim:ratio
    record: "holder:inference_later_hosts:count"
  - expr: |
      sum by (cluster, cluster_name, namespace, model_name) (
        holder:inference_later_hosts:count
        or
        -group by (cluster, cluster_name, namespace, job, instance, model_instance_name, model_name) (holder:inference_gpu_claim:ratio)
      ) > 0
    record: "holder:inference_hosts_missing:count"
  - expr: |
      group by (cluster, cluster_name, namespace, model_name) (
        holder:inference_gpu_claim:ratio and on (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice, team) holder:inference_gpu_share:ratio
        unless on (cluster, cluster_name, namespace, model_name, team) holder:inference_generation_tokens:rate5m
        unless on (cluster, cluster_name, namespace, job, instance, model_instance_name) (inference_exporter_target_unreadable{job=~"inference_exporter.*"} or inference_exporter_target_up{job=~"inference_exporter.*"}) == 0
      )
      and on (cluster, cluster_name, namespace, model_name)
      holder:inference_generation_tokens:rate5m
    record: "holder:inference_paid_by_others:bool"
  - expr: |
      clamp_min(1 - sum by (gpu_id) (holder:inference_gpu_share:ratio{model_name!=""}), 0)
      or
      group by (gpu_id) (gpu:inference_seen:bool)
    record: "gpu:inference_unattributed:ratio"
  - expr: |
      sum by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""})
    record: "model:inference_gpus:sum"
  - expr: |
      sum by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} * on (gpu_id) group_left () gpu:inference_watts:max)
      unless
      group by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} unless on (gpu_id) gpu:inference_watts:max)
    record: "model:inference_gpu_watts:sum"
  - expr: |
      sum by (model_name, team) (holder:inference_generation_tokens:rate5m{model_name!=""})
      /
      ((sum by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} * on (gpu_id) group_left () gpu:inference_watts:max)
      unless
      group by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} unless on (gpu_id) gpu:inference_watts:max)) > 0)
      unless
      group by (model_name, team) (holder:inference_gpu_unread:bool{model_name!=""})
      unless
      group by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} and on (cluster, cluster_name, namespace, model_name) (holder:inference_hosts_missing:count or holder:inference_tokens_unrated:bool or holder:inference_paid_by_others:bool))
    record: "model:inference_tokens_per_joule:rate5m"
  - expr: |
      (sum by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} * on (gpu_id) group_left () gpu:inference_price_per_hour:max)
      unless
      group by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} unless on (gpu_id) gpu:inference_price_per_hour:max)) / 3600 * 1e6
      /
      ((sum by (model_name, team) (holder:inference_generation_tokens:rate5m{model_name!=""})) > 0)
      unless
      group by (model_name, team) (holder:inference_gpu_unread:bool{model_name!=""})
      unless
      group by (model_name, team) (holder:inference_gpu_share:ratio{model_name!=""} and on (cluster, cluster_name, namespace, model_name) (holder:inference_hosts_missing:count or holder:inference_tokens_unrated:bool or holder:inference_paid_by_others:bool))
    record: "model:inference_cost_per_million_tokens:rate5m"
  - expr: |
      holder:inference_gpu_share:ratio and on (cluster, cluster_name, namespace, pod, model_instance_name, model_name, engine_role, gpu_id, slice, team) (
      holder:inference_gpu_claim:ratio
      and on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) or rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[5m]) or rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*"}[5m]))
      unless on (cluster, cluster_name, namespace, job, instance, model_instance_name)
      (rate(gpustack:generation_tokens_total{job=~"inference_exporter.*"}[5m]) > 0 or rate(gpustack:prompt_tokens_total{job=~"inference_exporter.*"}[5m]) > 0 or rate(gpustack:forwarded_tokens_total{job=~"inference_exporter.*"}[5m]) > 0 or rate(gpustack:progress_total{job=~"inference_exporter.*"}[5m]) > 0)
      or
      holder:inference_gpu_claim:ratio and on (cluster, cluster_name, namespace, job, instance, model_instance_name) (inference_exporter_target_unreadable{job=~"inference_exporter.*"} or inference_exporter_target_up{job=~"inference_exporter.*"}) == 0 and on (gpu_id) max by (gpu_id) ((max_over_time(gpustack:gpu_utilization_ratio{job=~"inference_exporter.*"}[5m])) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool) == 0
      )
    record: "holder:inference_idle_share:ratio"
  - expr: |
      sum by (gpu_id, team) (holder:inference_gpu_share:ratio unless holder:inference_idle_share:ratio)
    labels:
      usage: "held"
    record: "gpu:inference_part:ratio"
  - expr: |
      sum by (gpu_id, team) (holder:inference_idle_share:ratio)
    labels:
      usage: "held_idle"
    record: "gpu:inference_part:ratio"
  - expr: |
      (1 - sum by (gpu_id) (holder:inference_gpu_share:ratio) or group by (gpu_id) (gpu:inference_seen:bool)) > 1e-9 and max by (gpu_id) ((max_over_time(gpustack:gpu_utilization_ratio{job=~"inference_exporter.*"}[5m])) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool) == 0
    labels:
      usage: "idle"
    record: "gpu:inference_part:ratio"
  - expr: |
      (1 - sum by (gpu_id) (holder:inference_gpu_share:ratio) or group by (gpu_id) (gpu:inference_seen:bool)) > 1e-9 unless max by (gpu_id) ((max_over_time(gpustack:gpu_utilization_ratio{job=~"inference_exporter.*"}[5m])) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool) == 0
    labels:
      usage: "unattributed"
    record: "gpu:inference_part:ratio"
  - expr: |
      sum by (cluster, cluster_name, team, usage) (
        gpu:inference_part:ratio
        * on (gpu_id) group_left (cluster, cluster_name)
        topk by (gpu_id) (1, gpu:inference_seen:bool * on (gpu_id) group_left () gpu:inference_price_per_hour:max)
      )
    record: "team:inference_cost_per_hour:sum"
  - expr: |
      max by (gpu_id) ((gpustack:gpu_last_xid{job=~"inference_exporter.*"}) * on (job, instance, gpu, gpu_uuid) group_left (gpu_id) gpu:inference_seen:bool)
      or
      0 * group by (gpu_id) (gpu:inference_seen:bool)
    record: "gpu:inference_last_xid:code"
  - expr: |
      (gpu:inference_last_xid:code != last_over_time(gpu:inference_last_xid:code[2h] offset 1m))
      * on (gpu_id) group_left (xid)
      count_values by (gpu_id) ("xid", gpu:inference_last_xid:code)
    record: "gpu:inference_new_xid:code"
  - expr: |
      count by (job, instance) (gpustack:gpu_info{job=~"inference_exporter.*", slice="", model_instance_name=""})
      or
      0 * group by (job, instance) (inference_exporter_gpu_source_up{job=~"inference_exporter.*"} == 1)
    record: "exporter:inference_gpus:count"
  - expr: |
      (
        holder:inference_gpu_held_lately:bool
        or
        last_over_time(holder:inference_gpu_unread:bool[10m])
        or
        last_over_time(holder:inference_gpu_missing:bool[10m])
      )
      and on (job, instance)
      exporter:inference_gpus:count < max_over_time(exporter:inference_gpus:count[2h])
      unless on (gpu_id)
      gpu:inference_seen:bool
    record: "holder:inference_gpu_missing:bool"
