# The unified schema, and everything the exporter knows about each runtime.
# docs/mappings.md describes the format. For each family the first rule that is present wins.
version: 1

# Where the metrics of an unknown runtime are looked for, after any state route.
# TensorRT-LLM's path is first because reading its /metrics consumes the engine's iteration records.
search_paths: [/prometheus/metrics, /metrics, /v1/metrics]

# The engines' labels whose values a bug report may show. Of any other label it shows only a number, true, false, none or auto.
report_labels: [model, model_name, served_model_name, finished_reason, reason, error_type, err, status, method, handler, mode, stage, source,
  engine_type, role, dynamo_component, sleep_state, cache_source, request_type, memory_type, kv_cache_block_type, general_type,
  inflight_batcher_specific_metric, disaggregated_serving_type, implementation, version, '*_dtype', '*_hash_algo', mamba_cache_mode]

# Programs that start an engine for a request and end it at will, so that its end is no outage.
managers: [llama-swap*, lm-studio*, LM-Studio*, llmster*, lemonade*, lemond, Jan, jan, model-runner]

# Programs that a container's command may have before the engine's.
wrappers: ['*.sh', '*entrypoint*', tini*, dumb-init, catatonit, env, exec, nohup, setsid, stdbuf, time, timeout, nice, ionice, taskset, numactl,
  sudo, runuser, gosu *, su-exec *, uvx, uv run, poetry run, pixi run, conda run, mamba run, micromamba run, opentelemetry-instrument,
  nsys profile, srun, mpirun, trtllm-llmapi-launch, apptainer exec, apptainer run, singularity exec, singularity run, '*.sif']

metrics:
  # Load
  num_requests_running: {type: gauge, minimum: 0, help: Requests that the engine is working on.}
  num_requests_waiting: {type: gauge, minimum: 0, help: Requests in the queue.}
  num_requests_waiting_by_reason:
    type: gauge
    labels: [waiting_reason]
    minimum: 0
    help: Requests that wait for capacity, or are deferred for something else such as a KV transfer. They add up to num_requests_waiting.
  num_requests_pending: {type: gauge, minimum: 0, help: Requests that wait before an engine whose own queue is not known.}
  requests_in_flight:
    type: gauge
    minimum: 0
    help: Requests taken and not finished. Only from servers that cannot tell running from waiting.
  num_requests_swapped: {type: gauge, minimum: 0, help: Requests whose KV cache was moved to host memory.}
  max_running_requests: {type: gauge, minimum: 0, help: The most requests that the engine runs at once.}
  max_context_tokens: {type: gauge, combine: max, minimum: 1, help: "The longest request that the engine takes, prompt and output together."}
  engine_sleeping: {type: gauge, combine: max, minimum: 0, help: Whether the shard has been put to sleep.}
  replica_hosts: {type: gauge, combine: max, minimum: 1, help: The hosts that the engine was started on.}
  progress: {type: counter, help: "Grows whenever the engine does work, even in the middle of a request. It has no unit."}

  # Capacity. These are estimated from the latest scrapes, and no rule fills them.
  capacity_usage_ratio:
    type: gauge
    help: The present load over the most that this replica can sustain with the present mix of requests, from 0 to 1. An estimate over 5 minutes.
  capacity_usage_1m_ratio: {type: gauge, help: "The same as capacity_usage_ratio, for the last minute or four scrapes. It is noisier, and shows a surge sooner."}
  unloaded_time_per_token_seconds:
    type: gauge
    help: The time for each token of a request that runs alone, which is the engine's speed whatever its load. An estimate.

  # Requests. One is a completion, or an input to embed. It counts only at the engine that makes its last token.
  requests_received: {type: counter, help: Requests that reached the engine.}
  requests_finished:
    type: counter
    labels: [finished_reason]
    help: Requests that ended, for any reason. A request is one completion, or one input to embed. SGLang counts one more when n is above 1.
  request_success: {type: counter, labels: [finished_reason], help: "Requests that ended well, one for each completion. Aborts are left out."}
  request_failures: {type: counter, help: Requests that ended in an error. Aborts are left out.}
  requests_unsuccessful: {type: counter, help: "Requests that did not end well, where errors, aborts and clients' mistakes are not told apart."}
  requests_aborted: {type: counter, help: Requests that the client gave up.}
  requests_rejected: {type: counter, help: Requests refused for overload.}
  http_responses: {type: counter, labels: [status_class], help: "Replies on inference routes, by 2xx, 4xx and 5xx. An error inside a stream is a 2xx."}
  http_unavailable_responses: {type: counter, help: "Replies on inference routes with status 503, which a full queue gives to a request that does not stream."}
  request_preemptions: {type: counter, help: Times a running request was put back to free KV cache.}

  # Tokens
  prompt_tokens: {type: counter, help: "Prompt tokens, cached ones included."}
  prompt_tokens_cached: {type: counter, help: Prompt tokens served from a cache.}
  prompt_tokens_computed: {type: counter, help: Prompt tokens that this server computed.}
  generation_tokens: {type: counter, help: Generated tokens.}
  request_prompt_tokens: {type: histogram, help: Prompt tokens of a request.}
  request_generation_tokens: {type: histogram, help: Generated tokens of a request.}
  request_prefill_kv_computed_tokens: {type: histogram, help: Prompt tokens of a request that no cache held.}
  request_params_n: {type: histogram, help: Completions that a request asked for.}
  request_params_max_tokens: {type: histogram, help: The max_tokens of a request.}

  # What a frontend, a prefill server or a step of an ensemble gives up of the totals above. No rule has to fill these.
  forwarded_requests:
    type: counter
    labels: [outcome]
    help: Requests that passed through a server which does not own them. Never add them across servers of one path.
  forwarded_tokens:
    type: counter
    labels: [kind]
    help: Prompt and generation tokens that passed through a server which does not own their request. Never add them across servers of one path.

  # Latency. It is served on these buckets, which hold the current bounds of vLLM and SGLang.
  time_to_first_token_seconds:
    type: histogram
    help: Time from a request's arrival to its first token, queueing included.
    buckets: [.001, .005, .01, .02, .04, .06, .08, .1, .2, .25, .4, .5, .6, .75, .8, 1, 2, 2.5, 4, 5, 6, 7.5, 8, 10,
      20, 40, 60, 80, 100, 160, 200, 400, 640, 2560]
  inter_token_latency_seconds:
    type: histogram
    help: Time between two outputs of a request. One observation for each token or decode step.
    buckets: [.002, .004, .006, .008, .01, .015, .02, .025, .03, .035, .04, .05, .06, .075, .08, .1, .15, .2, .3, .4,
      .5, .6, .75, .8, 1, 2, 2.5, 4, 5, 6, 7.5, 8, 10, 20, 40, 80]
  time_per_output_token_seconds:
    type: histogram
    help: A request's mean time for each token after its first. One observation for each request.
    buckets: [.01, .025, .05, .075, .1, .15, .2, .3, .4, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80]
  e2e_request_latency_seconds:
    type: histogram
    help: Time from a request's arrival to its end.
    buckets: [.1, .2, .3, .4, .5, .6, .8, 1, 1.5, 2, 2.5, 4, 5, 6, 8, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 200,
      240, 400, 480, 600, 960, 1200, 1800, 1920, 2400, 7680]
  request_queue_time_seconds:
    type: histogram
    help: Time that a request waited in the queue.
    buckets: [0, .001, .005, .01, .05, .1, .2, .3, .5, .8, 1, 1.5, 2, 2.5, 3, 4, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80,
      90, 100, 120, 200, 240, 300, 400, 480, 500, 600, 700, 800, 900, 960, 1000, 1200, 1400, 1600, 1800, 1920, 2000,
      2500, 3000, 7680]
  request_inference_time_seconds:
    type: histogram
    help: Time that a request ran, queueing left out.
    buckets: &phase_buckets [.3, .5, .8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680]
  request_prefill_time_seconds: {type: histogram, buckets: *phase_buckets, help: Time that a request spent in prefill.}
  request_decode_time_seconds: {type: histogram, buckets: *phase_buckets, help: Time that a request spent in decode.}
  prefill_time_seconds: {type: counter, help: Time that requests spent in prefill.}
  decode_time_seconds: {type: counter, help: Time that requests spent in decode.}

  # Objectives. The exporter's config sets them, and no rule does.
  objective_observations: {type: counter, labels: [objective], help: Latencies that were held against an objective.}
  objective_misses: {type: counter, labels: [objective], help: "Latencies that certainly missed an objective, because they were above objective_bound_seconds."}
  objective_undecided:
    type: counter
    labels: [objective]
    help: Latencies in the bucket that holds an objective's threshold, which may have met it or not.
  objective_latency_seconds: {type: counter, labels: [objective], help: "The sum of the latencies, for an objective whose threshold is no bucket bound."}
  objective_latency_ceiling_seconds:
    type: counter
    labels: [objective]
    help: The most that those latencies add up to if every undecided one met the objective. A sum that grows faster proves more misses.
  objective_threshold_seconds: {type: gauge, labels: [objective], help: The latency that an objective asks for.}
  objective_bound_seconds: {type: gauge, labels: [objective], help: The engine's first bucket bound at or over an objective's threshold.}
  objective_lower_bound_seconds: {type: gauge, labels: [objective], help: The engine's last bucket bound at or under an objective's threshold.}

  # KV cache
  kv_cache_usage_ratio: {type: gauge, combine: max, minimum: 0, help: "Share of the accelerator's KV cache in use, from 0 to 1."}
  host_kv_cache_usage_ratio: {type: gauge, combine: max, minimum: 0, help: "Share of the KV cache in host memory in use, from 0 to 1."}
  kv_cache_capacity_tokens: {type: gauge, minimum: 0, help: Tokens that the accelerator's KV cache can hold.}
  prefix_cache_queries: {type: counter, help: Tokens looked up in the engine's own prefix cache.}
  prefix_cache_hits: {type: counter, help: Tokens found in the engine's own prefix cache.}
  prefix_cache_hit_rate:
    type: gauge
    combine: max
    minimum: 0
    help: The engine's own prefix cache hit ratio. Its window depends on the runtime, so prefer hits over queries.

  # Between prefill and decode servers
  kv_transfer_seconds:
    type: histogram
    help: Time that one transfer of KV cache took.
    buckets: [.001, .002, .005, .01, .025, .05, .075, .1, .2, .25, .3, .5, .75, 1, 2.5, 5]
  kv_transfer_bytes: {type: counter, help: Bytes of KV cache transferred.}
  kv_transfer_failures: {type: counter, help: Transfers of KV cache that failed or expired.}

  # Models and adapters
  lora_adapters_running: {type: gauge, minimum: 0, help: LoRA adapters in the running batch.}
  lora_adapters_max: {type: gauge, minimum: 0, help: The most LoRA adapters in one batch.}
  model_memory_bytes: {type: gauge, labels: [tier], minimum: 0, help: "Memory that a loaded model takes, on gpu and on cpu."}

  # Speculative decoding
  spec_decode_drafts: {type: counter, help: Drafts made by speculative decoding.}
  spec_decode_draft_tokens: {type: counter, help: Tokens drafted by speculative decoding.}
  spec_decode_accepted_tokens: {type: counter, help: Drafted tokens that were accepted.}
  spec_decode_accept_rate:
    type: gauge
    combine: max
    minimum: 0
    help: The engine's own share of drafted tokens accepted. Its window depends on the runtime, so prefer the counters.

  # A KV cache outside the engine
  external_cache_queries: {type: counter, help: Tokens looked up in the external KV cache.}
  external_cache_hits: {type: counter, help: Tokens found in the external KV cache.}
  external_cache_retrieved_tokens: {type: counter, help: Tokens loaded from the external KV cache.}
  external_cache_stored_tokens: {type: counter, help: Tokens written to the external KV cache.}
  external_cache_evictions: {type: counter, help: Keys evicted from the external KV cache's CPU tier.}
  external_cache_usage_bytes: {type: gauge, labels: [tier], minimum: 0, help: Bytes held by the external KV cache.}
  external_cache_retrieve_seconds:
    type: histogram
    help: Time to load from the external KV cache.
    buckets: &transfer_buckets [.001, .005, .01, .02, .04, .06, .08, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10]
  external_cache_store_seconds: {type: histogram, buckets: *transfer_buckets, help: Time to write to the external KV cache.}

  # Which counts of an aligned histogram are exact. No rule fills these.
  first_token_bounds_info: {type: gauge, labels: [bounds], help: "The bounds of time_to_first_token_seconds that are the engine's own, and so exact."}
  histogram_last_bound_seconds:
    type: gauge
    labels: [histogram]
    help: The engine's last bucket bound, where the histogram is served with higher ones. Of a quantile above it, only that is known.

# In the order of detection. Those before vLLM also carry its names.
runtimes:
  - name: Triton
    detect: [nv_inference_*]
    enable: scrape port 8002, and do not pass --allow-metrics=false
    version: [{path: /v2, field: version}]
    json:
      - path: /v2/models/{model}/config
        values: {api_ensemble: {field: platform, like: ensemble}, api_vllm_backend: {field: backend, like: vllm}}
      - {path: '/v2/models/{model}/config', each: ensemble_scheduling.step, labels: {model: model_name}, values: {api_step: {field: model_name, like: '*'}}}
    labels: {model: model, shard: [namespace, version]}
    # The config is on another port than the metrics, so the usual names count too.
    forwarders:
      models: [api_ensemble, api_step, 'nv_inference_request_success{model=~"ensemble|tensorrt_llm_bls|preprocessing|postprocessing"}']
      except: [nv_trt_llm_request_metrics, nv_llm_output_token_len_count, vllm:generation_tokens_total, api_vllm_backend]
    core: [num_requests_waiting, request_success]
    discover:
      commands: [tritonserver]
      renamed: ['*tritonserver* --model-repo*', '*tritonserver* --model-store']
      images: [nvidia/tritonserver]
      port: {flags: [--metrics-port], default: 8002, metrics_only: true}
      host: {flags: [--metrics-address]}
      skip: [{flags: [--allow-metrics], is: ['false', '0', 'off'], reason: it was started with --allow-metrics=false}]
    notes:
      - >-
        An ensemble and its steps other than the LLM have their requests in forwarded_requests_total. They are known by the usual names,
        or by their config if the target's version_url leads to Triton's HTTP port.
    absent:
      num_requests_running: &triton_trtllm Only with the TensorRT-LLM backend.
      num_requests_waiting: The vLLM backend keeps a queue of its own, which is not on the page. Triton's queue before it is num_requests_pending.
      request_failures: It does not tell an error from a client's mistake. Use requests_unsuccessful_total.
      max_running_requests: *triton_trtllm
      kv_cache_usage_ratio: *triton_trtllm
      kv_cache_capacity_tokens: *triton_trtllm
      prompt_tokens: &triton_llm Only with an LLM backend. The vLLM one needs the model parameter REPORT_CUSTOM_METRICS.
      generation_tokens: *triton_llm
      time_to_first_token_seconds: >-
        Only with the vLLM backend's REPORT_CUSTOM_METRICS. Triton's own time to the first response is that of the whole answer unless it streams.
      progress: Nothing on its page is known to move in the middle of a request, so there is no stall alert.
    live:
      tokens_at_end: true
      models_overlap: true
      advice:
        slot_limited: Raise the model's max_batch_size, or add an instance or a replica.
        kv_cache_limited: Raise the model's kv_cache_free_gpu_mem_fraction, lower its max_batch_size, or add a replica.
    capacity: {withheld: "None of its backends tells both its running requests and the time between tokens."}
    metrics:
      # Active requests are the scheduled ones plus the waiting ones.
      num_requests_running: nv_trt_llm_request_metrics{request_type="scheduled"}
      num_requests_waiting:
        - {from: 'nv_trt_llm_request_metrics{request_type="waiting"}', plus: nv_inference_pending_request_count}
        - nv_trt_llm_request_metrics{request_type="waiting"}
        - from: nv_trt_llm_request_metrics{request_type="active"}
          plus: nv_inference_pending_request_count
          minus: nv_trt_llm_request_metrics{request_type="scheduled"}
        - from: nv_inference_pending_request_count
          not_while:
            - nv_trt_llm_request_metrics
            - nv_llm_output_token_len_count
            - vllm:generation_tokens_total
            - api_vllm_backend
            # An ensemble's pending requests are those of its first step.
            - api_ensemble
            - nv_inference_pending_request_count{model="ensemble"}
      num_requests_pending:
        from: nv_inference_pending_request_count
        only_while: [nv_llm_output_token_len_count, vllm:generation_tokens_total, api_vllm_backend]
        not_while: nv_trt_llm_request_metrics
      max_running_requests: nv_trt_llm_request_metrics{request_type="max"}
      request_success: nv_inference_request_success
      requests_unsuccessful: nv_inference_request_failure{reason!~"CANCELED|REJECTED"}
      requests_rejected:
        from: nv_inference_request_failure{reason="REJECTED"}
        note: Requests that timed out in the scheduler's queue.
      requests_aborted: nv_inference_request_failure{reason="CANCELED"}
      prompt_tokens: [vllm:prompt_tokens_total, nv_llm_input_token_len_sum]
      generation_tokens: [vllm:generation_tokens_total, nv_llm_output_token_len_sum]
      request_prompt_tokens: [vllm:request_prompt_tokens, nv_llm_input_token_len]
      request_generation_tokens: [vllm:request_generation_tokens, nv_llm_output_token_len]
      request_params_n: vllm:request_params_n
      time_to_first_token_seconds: vllm:time_to_first_token_seconds
      # Despite its name it has one observation for each token.
      inter_token_latency_seconds: vllm:time_per_output_token_seconds
      e2e_request_latency_seconds: vllm:e2e_request_latency_seconds
      kv_cache_usage_ratio:
        - nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="fraction"}
        - from: nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="used"}
          divided_by: nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="max"}
      kv_cache_capacity_tokens:
        from: nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="max"}
        times: nv_trt_llm_kv_cache_block_metrics{kv_cache_block_type="tokens_per"}

  - name: Dynamo
    detect: [dynamo_frontend_*]
    # A worker has its engine's runtime, and this one only while it shows no engine's names.
    detect_fallback: [dynamo_component_*]
    enable: a worker needs DYN_SYSTEM_PORT, and the frontend's metrics are always on
    labels: {model: model, fixed_role: frontend}
    discover:
      commands: [python -m dynamo.frontend]
      port: {flags: ['--http-p[ort]'], env: DYN_HTTP_PORT, default: 8000}
      host: {flags: ['--http-h[ost]'], env: DYN_HTTP_HOST}
      tls: [{flags: [--tls-cert-path], env: DYN_TLS_CERT_PATH}]
      path: {env: DYN_HTTP_SVC_METRICS_PATH}
    core: [requests_in_flight]
    absent:
      num_requests_running: &dynamo_load A frontend cannot tell running from waiting. Use requests_in_flight, or scrape its workers.
      num_requests_waiting: *dynamo_load
      kv_cache_usage_ratio: &dynamo_workers The workers have it. Scrape each one's DYN_SYSTEM_PORT.
      kv_cache_capacity_tokens: *dynamo_workers
      max_running_requests: *dynamo_workers
      request_failures: Absent until it first happens.
      requests_aborted: Absent until it first happens.
      requests_rejected: Absent until it first happens.
    live:
      advice:
        no_progress: Look at its workers first, since a frontend only waits for them.
        queueing: Look at its workers, or add one.
    metrics:
      requests_in_flight: [dynamo_frontend_inflight_requests, dynamo_frontend_active_requests]
      max_context_tokens: dynamo_frontend_model_context_length
      progress:
        from: dynamo_frontend_output_tokens_total
        note: It does not move during prefill, or for an embedding model.
      # As a frontend, it serves these totals as forwarded.
      request_success: dynamo_frontend_requests_total{status="success"}
      request_failures: dynamo_frontend_requests_total{status="error",error_type!~"|cancelled|validation|not_found|not_implemented|overload"}
      requests_unsuccessful: dynamo_frontend_requests_total{status="error",error_type=""}
      requests_aborted: dynamo_frontend_requests_total{error_type="cancelled"}
      requests_rejected: [dynamo_frontend_model_rejection_total, 'dynamo_frontend_requests_total{error_type="overload"}']
      prompt_tokens: dynamo_frontend_input_sequence_tokens_sum
      generation_tokens: [dynamo_frontend_output_tokens_total, dynamo_frontend_output_sequence_tokens_sum]
      time_to_first_token_seconds: dynamo_frontend_time_to_first_token_seconds
      inter_token_latency_seconds: dynamo_frontend_inter_token_latency_seconds
      e2e_request_latency_seconds: dynamo_frontend_request_duration_seconds

  - name: vLLM-Omni
    detect: ["vllm_omni:*", "vllm:omni_*", 'vllm:num_requests_running{stage!=""}']
    enable: pass --log-stats
    version: [{path: /version, field: version}]
    labels: {model: model_name, copies: [pid]}
    discover:
      commands: [vllm serve --omni, vllm-omni serve]
      images: [vllm/vllm-omni]
      port: {flags: ['--por[t]'], default: 8000}
      host: {flags: [--host]}
      config: {flags: [--config]}
      socket: {flags: [--uds]}
      tls: [{flags: ['--ssl-cert[file]']}]
      model: {flags: ['--served-m[odel-name]', --model], positional: true}
      follower: [{flags: [--headless]}]
    core: [requests_in_flight]
    notes:
      - Each stage counts the same request, so requests, tokens and latency are the whole pipeline's. Only KV cache use is by stage.
      - Gauges change only when a stage gives output.
    absent:
      progress: Nothing on its page is known to move in the middle of a request, so there is no stall alert.
      num_requests_running: Some releases count the requests that wait inside a stage as running. Use requests_in_flight.
      num_requests_waiting: &omni_stats Without --log-stats it stays at 0, whatever the load.
      requests_in_flight: *omni_stats
      prompt_tokens: *omni_stats
      generation_tokens: *omni_stats
      e2e_request_latency_seconds: *omni_stats
      request_failures: &omni_reasons Only in releases that have vllm_omni:requests_failed_total. Others have requests_unsuccessful_total.
      requests_aborted: *omni_reasons
      time_to_first_token_seconds: &omni_stages Each stage has its own, and none is the pipeline's. They are on the raw page.
      inter_token_latency_seconds: *omni_stages
    live: {tokens_at_end: true}
    metrics:
      # These names also match the early ones, such as vllm:omni_num_requests_waiting.
      num_requests_waiting:
        from: vllm_omni:num_requests_waiting
        only_while: &omni_stats_on
          - vllm_omni:num_requests_running > 0
          - vllm_omni:num_requests_waiting > 0
          - vllm_omni:requests_success_total
          - vllm:kv_cache_usage_perc
      requests_in_flight: {from: vllm_omni:num_requests_running, plus: vllm_omni:num_requests_waiting, only_while: *omni_stats_on}
      # It ends a request that fails as an abort.
      requests_finished: {from: vllm_omni:requests_success_total, map_labels: {finished_reason: {abort: abort_or_error}}}
      request_success: vllm_omni:requests_success_total{finished_reason!~"abort|error"}
      request_failures: vllm_omni:requests_failed_total{reason!~"client_.*"}
      requests_aborted: vllm_omni:requests_failed_total{reason=~"client_.*"}
      requests_unsuccessful: {from: 'vllm_omni:requests_success_total{finished_reason="abort"}', unless: vllm_omni:requests_failed_total}
      http_responses:
        from: http_requests_total{method="POST",status=~"[245]xx",handler=~"/v1/((chat/)?completions|(audio|images)/(speech|gen|edits).*|videos.*)"}
        map_labels: {status_class: status}
      prompt_tokens:
        - {from: 'vllm:prompt_tokens_total{stage="0"}', labels: {shard: [replica]}}
        - {from: vllm_omni:prompt_tokens_total, only_while: *omni_stats_on}
      generation_tokens: {from: vllm_omni:generation_tokens_total, only_while: *omni_stats_on, note: "The tokens that all stages generate, of text and of audio."}
      e2e_request_latency_seconds: {from: vllm_omni:e2e_request_latency_s, only_while: *omni_stats_on}
      kv_cache_usage_ratio: {from: vllm:kv_cache_usage_perc, labels: {shard: [stage, replica]}}

  - name: production-stack router
    detect: [vllm:healthy_pods_total, vllm:current_qps, router_cpu_usage_percent]
    version: [{path: /version, field: version}]
    labels: {fixed_role: frontend}
    discover:
      commands: [python -m vllm_router.app]
      renamed: [vllm-router] # Another router has this name too.
      images: [lmcache/lmstack-router]
      port: {flags: [--port], default: 8001}
      host: {flags: [--host]}
    absent:
      requests_in_flight: Absent until it has routed a request.
      num_requests_running: &router_load A router cannot tell running from waiting. Use requests_in_flight, or scrape its engines.
      num_requests_waiting: *router_load
      progress: &router_engines Its engines have it. Scrape them too.
      request_failures: *router_engines
    metrics:
      requests_in_flight: vllm:num_requests_running

  # The V0 and V1 engines have different names, and the version does not say which one runs.
  - name: vLLM
    detect: ["vllm:*"]
    prefixes: [ray_]
    enable: do not pass --disable-log-stats
    version: [{path: /version, field: version}]
    json:
      - {path: /v1/models, values: {api_max_model_len: data.0.max_model_len}}
      # Without --enable-server-load-tracking it says 0, whatever the load.
      - {path: /load, when: idle, values: {api_server_load: {field: server_load, minimum: 1, may_leak: true}}}
    flags:
      max_running_requests: {names: ['--max-num-s[eqs]']}
      least_default_max_running_requests: 256 # On a GPU it chooses 256 or 1,024.
      replica_hosts: {names: ['--nn[odes]']}
      enables_idle_load: [{flags: ['--enable-se[rver-load-tracking]']}]
      tuning:
        values: [
          '--max-num-s[eqs]', '--max-num-b[atched-tokens]', '--max-model[-len]', '--gpu-m[emory-utilization]', --kv-cache-dtype, --block-size,
          --dtype, '--quant[ization]', '--tensor-p[arallel-size]', -tp, '--pipeline-p[arallel-size]', -pp, --data-parallel-size, -dp,
          --nnodes, --swap-space, --cpu-offload-gb, --api-server-count, --scheduling-policy, --distributed-executor-backend,
          --attention-backend, --max-loras, --max-lora-rank, --long-prefill-token-threshold,
        ]
        switches: [
          --enforce-eager, --enable-prefix-caching, --no-enable-prefix-caching, --enable-chunked-prefill, --no-enable-chunked-prefill,
          --async-scheduling, --enable-expert-parallel, --enable-lora, --enable-sleep-mode, --enable-server-load-tracking, --disable-log-stats,
          # These take JSON, which may hold addresses.
          --speculative-config, --kv-transfer-config, --compilation-config,
        ]
        env: [VLLM_USE_V1, VLLM_ATTENTION_BACKEND]
    labels: {model: model_name, shard: [ReplicaId, WorkerId, engine], role: dynamo_component, copies: [pid]}
    discover:
      commands: [vllm serve, python -m vllm.entrypoints.openai.api_server, python -m vllm.entrypoints.cli.main serve]
      renamed: ['*vllm* serve']
      images: [vllm/vllm-openai*, rocm/vllm*, nvidia/vllm, ascend/vllm-ascend, lmcache/vllm-openai, llm-d/llm-d-cuda*]
      config: {flags: [--config]}
      port: {flags: ['--por[t]'], default: 8000}
      host: {flags: [--host]}
      socket: {flags: [--uds]}
      tls: [{flags: ['--ssl-cert[file]']}]
      servers: {when: {flags: ['--data-parallel-m[ulti-port-external-lb]', -dpm]}, flags: [--data-parallel-size-local, -dpl]}
      model: {flags: ['--served-m[odel-name]', --model], positional: true}
      roles:
        # A connector that only stores the cache uses the same words for who writes and who reads.
        - {flags: [--kv-transfer-config], field: kv_connector, is: ['*Store*', '*Storage*', '*Offload*', LMCacheMP*, FlexKV*, HF3FS*], role: none}
        - {flags: [--kv-transfer-config], field: kv_role, is: [kv_producer], role: prefill}
        - {flags: [--kv-transfer-config], field: kv_role, is: [kv_consumer], role: decode}
      follower: [{flags: [--headless]}, {flags: ['--api-s[erver-count]', -asc], is: ['0']}]
      skip: [{flags: [--grpc], reason: with --grpc it has no metrics page}]
    core: [num_requests_running, num_requests_waiting, prompt_tokens, generation_tokens]
    notes:
      - Gauges change only when the engine steps.
      - No label tells a prefill server from a decode server. Discovery takes the role from the launch; give any other target an engine_role.
      - With n above 1, each completion is a request, with its own copy of the prompt tokens.
    absent:
      num_requests_running: &vllm_first_step With --api-server-count above 1, or on the V0 engine, it appears with the first request.
      num_requests_waiting: *vllm_first_step
      num_requests_waiting_by_reason: Only from version 0.20.
      max_running_requests: >-
        vLLM does not tell it. Discover the engine, or give its --max-num-seqs as the target's max_running_requests
        or with --target.max-running-requests.
      max_context_tokens: It is read from /v1/models, which --api-key guards. Give the key in the target's http_client.
      engine_sleeping: Only in versions that have vllm:engine_sleep_state, with the Python front end.
      request_failures: It counts few kinds of error. Use http_responses_total, and requests_finished_total with finished_reason="error".
      requests_aborted: The Python front end counts no request whose client has left.
      requests_rejected: Only in versions from September 2026, which have --max-num-queued-reqs.
      http_responses: Only from version 0.8.3, and absent until the first reply on an inference route.
      prompt_tokens_cached: Only from version 0.16.
      prompt_tokens_computed: Only from version 0.16.
      kv_cache_usage_ratio: With several API servers, some versions have only copies by pid, of which all but one are stale.
      prefix_cache_queries: &vllm_lookups >-
        Before version 0.16 it is withheld once there are a fifth more lookups than prompt tokens, because a request that waits for KV cache
        is looked up again at every step.
      prefix_cache_hits: *vllm_lookups
      replica_hosts: Only where the target's source sees the flag --nnodes.
      time_per_output_token_seconds: Only from version 0.11, with the default buckets. Use inter_token_latency_seconds.
      request_prefill_kv_computed_tokens: Only from version 0.13. A decode server would count transferred KV cache as cached.
      kv_cache_capacity_tokens: >-
        Without the label kv_cache_size_tokens it is not known for a hybrid or sliding-window model, or with --api-server-count above 1.
        The Rust front end does not tell it.
      num_requests_swapped: &vllm_v0 Only on the V0 engine.
      host_kv_cache_usage_ratio: *vllm_v0
      prefix_cache_hit_rate: &vllm_v0_rate Only on the V0 engine. Divide the rates of the counters instead.
      spec_decode_accept_rate: *vllm_v0_rate
      kv_transfer_seconds: &vllm_nixl Only on prefill and decode servers that use the NIXL connector.
      kv_transfer_bytes: *vllm_nixl
      kv_transfer_failures: *vllm_nixl
      lora_adapters_running: Only with --enable-lora, and while no request waits, since vLLM lists the adapters of those too.
      lora_adapters_max: Only with --enable-lora.
      spec_decode_drafts: &needs_speculation Only with speculative decoding.
      spec_decode_draft_tokens: *needs_speculation
      spec_decode_accepted_tokens: *needs_speculation
      external_cache_queries: &vllm_connector Only from version 0.11.1, or with LMCache. A decode server would count transferred KV cache as hits.
      external_cache_hits: *vllm_connector
      external_cache_retrieved_tokens: &needs_lmcache Only with LMCache, and the same PROMETHEUS_MULTIPROC_DIR in all processes.
      external_cache_stored_tokens: *needs_lmcache
      external_cache_evictions: *needs_lmcache
      external_cache_usage_bytes: *needs_lmcache
      external_cache_retrieve_seconds: *needs_lmcache
      external_cache_store_seconds: *needs_lmcache
    live:
      blind_while_idle: true
      advice:
        no_progress: >-
          Send it one short request. If that hangs too, save its log and restart it. If not, its gauges had only frozen after an abort.
        slot_limited: Raise --max-num-seqs, or add a replica.
        kv_cache_limited: Raise --gpu-memory-utilization, try --kv-cache-dtype fp8, lower --max-num-seqs, or add a replica.
        queueing: Add a replica. If it runs as many requests as its --max-num-seqs allows, raising that may do instead.
        prefill_bound: Raise --max-num-batched-tokens, keep --enable-prefix-caching on, shorten the prompts, or add a replica.
    metrics:
      num_requests_running: vllm:num_requests_running
      num_requests_waiting:
        - from: api_server_load
          shards: all
          note: >-
            While the page shows no work, these are the requests that the API server holds and the engine has not yet counted.
        - vllm:num_requests_waiting
      num_requests_waiting_by_reason:
        from: vllm:num_requests_waiting_by_reason
        map_labels: {waiting_reason: reason}
        unless: api_server_load
      max_context_tokens: api_max_model_len
      engine_sleeping:
        from: vllm:engine_sleep_state{sleep_state="awake"}
        subtract_from: 1
        note: A plain pause does not set it.
      num_requests_swapped: vllm:num_requests_swapped
      # An embedding model generates nothing, and V0 leaves out a counter until it first grows.
      progress:
        - from: vllm:prompt_tokens_total
          plus: vllm:generation_tokens_total
          note: It does not move during a prefill, however long. KV cache use rises with each chunk.
        - vllm:prompt_tokens_total
      # Only the Rust front end counts aborts. Its page has none of these.
      requests_finished:
        - from: vllm:request_success_total
          unless: &vllm_python [python_info, vllm:cache_config_info, 'vllm:request_success_total{dynamo_component!=""}', 'vllm:request_success_total{WorkerId!=""}']
        - vllm:request_success_total{finished_reason!="abort"}
      request_success: vllm:request_success_total{finished_reason!~"abort|error"}
      requests_aborted: {from: 'vllm:request_success_total{finished_reason="abort"}', unless: *vllm_python}
      requests_rejected: vllm:admission_rejections_total
      http_responses:
        from: >-
          http_requests_total{method="POST", status=~"[245]xx",
          handler=~".*/(completions(/batch)?|responses|messages|embeddings|pooling|classify|score|rerank|audio/.+|invocations|generate)"}
        map_labels: {status_class: status}
        note: A refusal for overload is a 5xx too.
      request_preemptions: {from: vllm:num_preemptions_total, note: Counted when the request resumes.}
      prompt_tokens: vllm:prompt_tokens_total
      prompt_tokens_cached:
        - {from: vllm:prompt_tokens_cached_total, not_on: decode}
        - &vllm_local_hits vllm:prompt_tokens_by_source_total{source="local_cache_hit"}
      prompt_tokens_computed: vllm:prompt_tokens_by_source_total{source="local_compute"}
      generation_tokens: vllm:generation_tokens_total
      request_prompt_tokens: vllm:request_prompt_tokens
      request_generation_tokens: vllm:request_generation_tokens
      request_prefill_kv_computed_tokens: {from: vllm:request_prefill_kv_computed_tokens, not_on: decode}
      request_params_n: vllm:request_params_n
      request_params_max_tokens: vllm:request_params_max_tokens
      time_to_first_token_seconds: vllm:time_to_first_token_seconds
      # The older name also has one observation for each step.
      inter_token_latency_seconds: [vllm:inter_token_latency_seconds, vllm:time_per_output_token_seconds]
      time_per_output_token_seconds:
        from: vllm:request_time_per_output_token_seconds
        minus: {of: vllm:request_generation_tokens, le: 1}
        note: An answer of one token has no later token, and is left out.
      e2e_request_latency_seconds: vllm:e2e_request_latency_seconds
      request_queue_time_seconds: vllm:request_queue_time_seconds
      request_inference_time_seconds: vllm:request_inference_time_seconds
      request_prefill_time_seconds: vllm:request_prefill_time_seconds
      request_decode_time_seconds: vllm:request_decode_time_seconds
      prefill_time_seconds: vllm:request_prefill_time_seconds_sum
      decode_time_seconds: vllm:request_decode_time_seconds_sum
      kv_transfer_seconds: vllm:nixl_xfer_time_seconds
      kv_transfer_bytes: vllm:nixl_bytes_transferred_sum
      kv_transfer_failures:
        from: {sum: [vllm:nixl_num_failed_transfers_total, vllm:nixl_num_failed_notifications_total, vllm:nixl_num_kv_expired_reqs_total]}
      # The value is a timestamp, and older series stay on the page.
      lora_adapters_running:
        from: {label: running_lora_adapters, count: true, latest: true, of: vllm:lora_requests_info}
        not_while: vllm:num_requests_waiting > 0
      lora_adapters_max: {from: {label: max_lora, latest: true, of: vllm:lora_requests_info}}
      # With several API servers, some versions have the new name once for each process, and stale in all but one.
      kv_cache_usage_ratio: ['vllm:kv_cache_usage_perc{pid=""}', vllm:gpu_cache_usage_perc]
      host_kv_cache_usage_ratio: vllm:cpu_cache_usage_perc
      kv_cache_capacity_tokens:
        - from: {label: kv_cache_size_tokens, of: vllm:cache_config_info}
        # Blocks times their size is far from the capacity of a hybrid or sliding-window model.
        - from: {label: num_gpu_blocks, of: 'vllm:cache_config_info{mamba_block_size=~"|None",sliding_window=~"|None"}'}
          times: {label: block_size, of: vllm:cache_config_info}
          labels: {shard: [ReplicaId, WorkerId], copies: [engine, pid]}
          note: One series for the whole server, because vLLM gives each data-parallel engine the sum of all their blocks.
      # Before 0.27 its own counters repeat a waiting request at every step. The prompt tokens never do, and are read in all versions
      # that have them by source, so that no counter changes its source when the version is not known for a moment.
      prefix_cache_queries:
        - {from: vllm:prompt_tokens_total, requires: vllm:prompt_tokens_by_source_total, only_while: vllm:prefix_cache_queries_total > 0}
        - {from: vllm:prefix_cache_queries_total, not_while: &vllm_repeats vllm:prefix_cache_queries_total > 1.2 * vllm:prompt_tokens_total}
        - from: vllm:gpu_prefix_cache_queries_total
          versions: ">=0.9.0"
          not_while: &vllm_gpu_repeats vllm:gpu_prefix_cache_queries_total > 1.2 * vllm:prompt_tokens_total
        - from: vllm:gpu_prefix_cache_queries_total
          versions: "<0.9.0"
          times: {label: block_size, of: vllm:cache_config_info}
          note: Counted in blocks by the engine.
      prefix_cache_hits:
        - {from: *vllm_local_hits, only_while: vllm:prefix_cache_queries_total}
        - {from: vllm:prefix_cache_hits_total, unless: vllm:prompt_tokens_by_source_total, not_while: *vllm_repeats}
        - {from: vllm:gpu_prefix_cache_hits_total, versions: ">=0.9.0", not_while: *vllm_gpu_repeats}
        - from: vllm:gpu_prefix_cache_hits_total
          versions: "<0.9.0"
          times: {label: block_size, of: vllm:cache_config_info}
          note: Counted in blocks by the engine.
      prefix_cache_hit_rate:
        from: vllm:gpu_prefix_cache_hit_rate
        note: Since the start, by blocks. With prefix caching off the engine says -1, which is left out.
      spec_decode_drafts: vllm:spec_decode_num_drafts_total
      spec_decode_draft_tokens: vllm:spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: vllm:spec_decode_num_accepted_tokens_total
      spec_decode_accept_rate: vllm:spec_decode_draft_acceptance_rate
      external_cache_queries: {from: vllm:external_prefix_cache_queries_total, not_on: decode}
      external_cache_hits: {from: vllm:external_prefix_cache_hits_total, not_on: decode}

  - name: SGLang
    detect: ["sglang:*"]
    prefixes: [ray_]
    enable: start it with --enable-metrics
    version: [{path: /server_info, field: version}, {path: /get_server_info, field: version}]
    json:
      - path: /server_info
        values:
          api_max_running_requests: internal_states.0.effective_max_running_requests_per_dp
          api_context_length: context_length
          api_tokenizer_workers: tokenizer_worker_num
          api_pipeline_stages: pp_size
          api_hosts: nnodes
          api_nixl_backend: {field: disaggregation_transfer_backend, like: nixl}
      # A decode server's retracted requests are in no gauge.
      - path: /v1/loads
        when: scrape
        only_with: sglang:num_queue_reqs{engine_type="decode"}
        each: loads
        labels: {dp_rank: dp_rank}
        values: {api_waiting: num_waiting_reqs}
    flags:
      # With data-parallel attention the ranks share the limit.
      max_running_requests: {names: ['--max-r[unning-requests]'], unless: ['--enable-dp-a[ttention]']}
      enables_metrics: [{flags: [--enable-metrics]}]
      tuning:
        values: [
          '--max-r[unning-requests]', --max-total-tokens, --max-prefill-tokens, --chunked-prefill-size, --context-length, '--mem-f[raction-static]',
          --kv-cache-dtype, --page-size, --dtype, --quantization, '--tp[-size]', --tensor-parallel-size, '--dp[-size]', '--pp[-size]', '--ep[-size]',
          --nnodes, --schedule-policy, --schedule-conservativeness, --attention-backend, --cuda-graph-max-bs, --watchdog-timeout,
          --speculative-algorithm, --speculative-num-steps, --speculative-num-draft-tokens, --disaggregation-mode, --disaggregation-transfer-backend,
        ]
        switches: [
          --enable-dp-attention, --disable-radix-cache, --disable-cuda-graph, --disable-overlap-schedule, --enable-mixed-chunk,
          --enable-hierarchical-cache, --enable-torch-compile, --enable-lora,
        ]
    labels:
      model: model_name
      # worker_addr is on the model gateway's merged page. Under Ray, a scheduler may have only a WorkerId.
      shard: [worker_addr, ReplicaId|WorkerId, dp_rank]
      role: [engine_type, dynamo_component]
      copies: [tp_rank, pp_rank, moe_ep_rank, pid]
    # With data-parallel attention, tp_rank runs on across the shards, and only a shard's first rank writes the load.
    first_rank:
      labels: [tp_rank, pp_rank]
      shown_by:
        - sglang:*{pp_rank=~"0|", tp_rank="0"}
        - sglang:*{pp_rank="0", tp_rank=""}
        - sglang:num_*_reqs{pp_rank=~"0|", dp_rank!=""}
    core: [num_requests_running, num_requests_waiting, prompt_tokens, generation_tokens]
    discover:
      commands: [python -m sglang.launch_server, sglang serve]
      renamed: ['*sglang* serve']
      images: [lmsysorg/sglang]
      config: {flags: [--config]}
      port: {flags: ['--por[t]'], default: 30000}
      host: {flags: [--host], loopback_by_default: true}
      # Its own port then speaks gRPC.
      metrics_port:
        when: {flags: [--grpc-mode, --smg-grpc-mode]}
        flags: [--smg-http-sidecar-port, --grpc-http-sidecar-port, --metrics-http-port]
        offset: 1
      tls: [{flags: ['--ssl-cert[file]']}]
      model: {flags: ['--served-m[odel-name]', '--model[-path]']}
      # A later node serves nothing but its metrics.
      follower: [{flags: [--node-rank], is_not: ['0'], unless: [--enable-metrics]}]
      roles:
        - {flags: ['--disaggregation-m[ode]'], is: [prefill], role: prefill}
        - {flags: ['--disaggregation-m[ode]'], is: [decode], role: decode}
    notes:
      - Gauges are written at each batch and when fully idle.
      - Tokens and requests are counted when a request ends. With data parallelism they have no engine label, while load and KV cache do.
      - With n above 1, each completion is a request, and so is the prefill that they share.
    absent:
      num_requests_running: With pipeline parallelism it is one micro-batch, and on a prefill server before 0.5.16 it is always 0.
      request_success: SGLang does not say how a request ended. Use requests_finished_total.
      progress: Only from version 0.5.7, and absent until the first request.
      max_running_requests: >-
        It is read from /server_info, from 0.5.6, which --api-key guards. Give the key in the target's http_client.
      max_context_tokens: Only from version 0.5.11, or with --context-length from 0.5.6.
      engine_sleeping: SGLang does not tell when it has released its memory or is paused.
      request_failures: SGLang does not say how a request ended. Use http_responses_total.
      requests_aborted: Only if /server_info shows one tokenizer worker, since with more every stream makes an abort call. Absent until the first.
      requests_rejected: It does not count a refusal inside a stream. Use http_unavailable_responses_total, or the 5xx of http_responses_total.
      http_unavailable_responses: Absent until it first happens.
      request_queue_time_seconds: On a decode server its clock starts only once the KV cache has arrived.
      spec_decode_accept_rate: Only with speculative decoding, and from 0.5.11, before which it counts the bonus token.
      request_preemptions: Absent until it first happens.
      http_responses: Only from about version 0.5.9, and absent until the first reply on an inference route.
      time_to_first_token_seconds: Absent until the first request that streams, and always on a prefill server.
      time_per_output_token_seconds: Only after version 0.5.18. Use inter_token_latency_seconds.
      prompt_tokens_cached: Absent until the first hit.
      prefix_cache_queries: A decode server repeats those of the prefill server.
      prefix_cache_hits: Absent until the first hit. A decode server repeats those of the prefill server.
      prefix_cache_hit_rate: Divide the rate of prefix_cache_hits_total by that of prefix_cache_queries_total instead.
      request_prompt_tokens: &sglang_histograms Before 0.5.11 it needs --collect-tokens-histogram.
      request_generation_tokens: *sglang_histograms
      host_kv_cache_usage_ratio: Only with --enable-hierarchical-cache, from 0.5.10.
      external_cache_hits: Only with --hicache-storage-backend, and absent until the first hit.
      kv_transfer_seconds: Only on a prefill server with the NIXL backend, from 0.5.10. Other backends time only the last chunk.
      kv_transfer_bytes: Only on a prefill server, from 0.5.10.
      kv_transfer_failures: Absent until it first happens.
      lora_adapters_running: Only with --enable-lora.
      lora_adapters_max: Only with --enable-lora.
    live:
      tokens_at_end: true
      tokens_so_far: sglang:realtime_tokens_total{mode="decode"}
      # Many versions write the gauges only every 30 s once they are idle.
      gauge_delay: 30s
      blind_while_idle: true
      advice:
        no_progress: Save its log, then restart it. With --watchdog-timeout it ends a hung step by itself.
        slot_limited: Raise --max-running-requests, or add a replica.
        kv_cache_limited: >-
          Raise --mem-fraction-static, try --kv-cache-dtype fp8_e5m2, or add a replica. Against preemptions, raise --schedule-conservativeness.
        queueing: If the KV cache has room, lower --schedule-conservativeness. Otherwise add a replica.
    metrics:
      # With priority scheduling, the series without a priority is the total.
      num_requests_running:
        - from: &sglang_running sglang:num_running_reqs{priority=""}
          not_on: prefill
          not_while: &sglang_pipeline [api_pipeline_stages > 1, 'sglang:max_total_num_tokens{pp_rank!~"0|"}']
        - {from: *sglang_running, versions: ">=0.5.16", not_while: *sglang_pipeline}
        - {from: *sglang_running, only_while: 'sglang:num_running_reqs{priority=""} > 0', not_while: *sglang_pipeline}
      num_requests_waiting:
        - {from: api_waiting, plus: &sglang_grammar 'sglang:num_grammar_queue_reqs{priority=""}', shards: all}
        - {from: api_waiting, shards: all}
        - from:
            sum:
              - &sglang_queue sglang:num_queue_reqs{priority=""}
              - &sglang_decode_prealloc sglang:num_decode_prealloc_queue_reqs{priority=""}
              - *sglang_grammar
              - &sglang_bootstrap sglang:num_prefill_bootstrap_queue_reqs{priority=""}
              - &sglang_bootstrap_to_0_5_11 sglang:num_prefill_prealloc_queue_reqs{priority=""}
              - &sglang_transfer sglang:num_decode_transfer_queue_reqs{priority=""}
          requires: *sglang_queue
      num_requests_waiting_by_reason:
        - {from: api_waiting, minus: *sglang_transfer, shards: all, set_labels: {waiting_reason: capacity}}
        - from: {sum: [*sglang_queue, *sglang_decode_prealloc]}
          requires: *sglang_queue
          set_labels: {waiting_reason: capacity}
        - from: {sum: [*sglang_grammar, *sglang_bootstrap, *sglang_bootstrap_to_0_5_11, *sglang_transfer]}
          set_labels: {waiting_reason: deferred}
      max_running_requests: {from: api_max_running_requests, shards: each}
      max_context_tokens: [sglang:context_len, api_context_length]
      replica_hosts: api_hosts
      # The token counters move only when a request ends.
      progress: sglang:realtime_tokens_total
      requests_finished: sglang:num_requests_total
      requests_aborted:
        from: sglang:num_aborted_requests_total
        only_while: api_tokenizer_workers == 1
        note: They are among requests_finished_total too.
      http_unavailable_responses:
        from: >-
          sglang:http_responses_total{status_code="503", method=~"POST|PUT",
          endpoint=~".*/(completions|responses|messages|embeddings|classify|score|rerank|audio/.+|invocations|(vertex_)?generate|encode|chat)"}
      http_responses:
        from: >-
          sglang:http_responses_total{status_code=~"[245]..", method=~"POST|PUT",
          endpoint=~".*/(completions|responses|messages|embeddings|classify|score|rerank|audio/.+|invocations|(vertex_)?generate|encode|chat)"}
        map_labels: {status_class: status_code}
        note: A refusal for overload is a 5xx too.
      request_preemptions:
        - sglang:num_retracted_requests_total
        - {from: sglang:total_retracted_reqs, note: A cumulative gauge in the engine.}
      prompt_tokens: sglang:prompt_tokens_total
      prompt_tokens_cached: sglang:cached_tokens_total
      prompt_tokens_computed: sglang:realtime_tokens_total{mode="prefill_compute"}
      generation_tokens: sglang:generation_tokens_total
      request_prompt_tokens: sglang:prompt_tokens_histogram
      request_generation_tokens: sglang:generation_tokens_histogram
      request_prefill_kv_computed_tokens: sglang:uncached_prompt_tokens_histogram
      time_to_first_token_seconds:
        from: sglang:time_to_first_token_seconds{is_streaming!="false"}
        note: From 0.5.17 it has streams only, since the clock of other requests stops at their 50th token.
      inter_token_latency_seconds: sglang:inter_token_latency_seconds
      time_per_output_token_seconds: sglang:request_time_per_output_token_seconds
      e2e_request_latency_seconds: sglang:e2e_request_latency_seconds
      request_queue_time_seconds: [{from: sglang:queue_time_seconds, not_on: decode}, {from: sglang:queue_time_s, not_on: decode}]
      kv_cache_usage_ratio: sglang:token_usage
      host_kv_cache_usage_ratio: {from: sglang:hicache_host_used_tokens, divided_by: sglang:hicache_host_total_tokens}
      kv_cache_capacity_tokens: sglang:max_total_num_tokens
      prefix_cache_queries:
        from: sglang:prompt_tokens_total
        not_on: decode
        note: Every prompt token counts as looked up, when its request ends.
      prefix_cache_hits:
        from: sglang:cached_tokens_total{cache_source!~"storage.*"}
        not_on: decode
        note: Hits on the accelerator and in host memory, counted when the request ends. Absent until the first hit.
      external_cache_hits: {from: 'sglang:cached_tokens_total{cache_source=~"storage.*"}', not_on: decode}
      kv_transfer_seconds:
        from: sglang:kv_transfer_latency_ms
        scale: 0.001
        only_while: api_nixl_backend
      # Each rank sends its own slice of the KV cache, so bytes add up.
      kv_transfer_bytes:
        from: sglang:kv_transfer_total_mb_sum
        scale: 1048576
        labels: {copies: [pid]}
      kv_transfer_failures: {from: {sum: [sglang:num_bootstrap_failed_reqs_total, sglang:num_transfer_failed_reqs_total]}}
      lora_adapters_running: sglang:lora_pool_slots_used
      lora_adapters_max: sglang:lora_pool_slots_total
      spec_decode_drafts: sglang:spec_verify_calls_total
      prefix_cache_hit_rate:
        from: sglang:cache_hit_rate
        versions: "<0.4.3"
        note: Since the start. From 0.4.3.post3 the gauge covers one batch and is reset during decode, so 0.4.3 and later are left out.
      # A page that has spec_num_steps is from after 0.5.11, whether or not its version is known.
      spec_decode_accept_rate:
        - {from: sglang:spec_accept_rate, only_while: sglang:spec_num_steps > 0, note: &sglang_window It covers a recent window.}
        - from: sglang:spec_accept_rate
          versions: ">=0.5.11"
          unless: sglang:spec_num_steps
          only_while: sglang:spec_accept_length > 0
          note: *sglang_window

  - name: LMDeploy
    detect: ["lmdeploy:*"]
    enable: pass --enable-metrics before 0.11.0, and not --disable-metrics after
    json:
      - {path: /is_sleeping, when: scrape, values: {api_is_sleeping: is_sleeping}}
    flags:
      max_running_requests: {names: ['--max-b[atch-size]']}
      tuning:
        values: ['--max-b[atch-size]', --session-len, --cache-max-entry-count, --quant-policy, --max-prefill-token-num, --backend, --dtype, --tp, --dp]
        switches: [--enable-prefix-caching, --eager-mode]
    labels: {model: model_name, shard: [engine], copies: [pid]}
    discover:
      commands: [lmdeploy serve api_server]
      images: [openmmlab/lmdeploy]
      port: {flags: ['--server-p[ort]'], default: 23333}
      host: {flags: ['--server-n[ame]']}
      tls: [{flags: [--ssl]}]
      model: {flags: [--model-name], positional: true}
      roles: [{flags: [--role], is: [Prefill], role: prefill}, {flags: [--role], is: [Decode], role: decode}]
    core: [num_requests_running, prompt_tokens, generation_tokens]
    notes:
      - Gauges are written every 10 s.
    absent:
      max_running_requests: LMDeploy does not tell it. Give the target's max_running_requests, or use a source that sees --max-batch-size.
      num_requests_waiting: &lmdeploy_api Only from version 0.12.1, before which it leaves out the requests that wait in the API server.
      num_requests_waiting_by_reason: *lmdeploy_api
      request_failures: It does not tell an error from a cancelled request. Use requests_unsuccessful_total.
      requests_unsuccessful: Only from version 0.12.3.
      time_to_first_token_seconds: &lmdeploy_clock Its clock starts only once a request has left the API server's queue.
      e2e_request_latency_seconds: *lmdeploy_clock
      request_queue_time_seconds: *lmdeploy_clock
      kv_cache_usage_ratio: With prefix caching it counts the blocks that could be evicted as used.
      prompt_tokens_cached: &lmdeploy_0_14 Only from version 0.14.
      prefix_cache_hits: *lmdeploy_0_14
      prefix_cache_hit_rate: *lmdeploy_0_14
      time_per_output_token_seconds: Its family of that name has one observation for each step. Use inter_token_latency_seconds.
    live:
      gauge_delay: 10s
      advice:
        slot_limited: Raise --max-batch-size, or add a replica.
        kv_cache_limited: Raise --cache-max-entry-count, try --quant-policy 8, or add a replica.
        prefill_bound: Raise --max-prefill-token-num, pass --enable-prefix-caching, or add a replica.
    metrics:
      num_requests_running: lmdeploy:num_requests_running
      num_requests_waiting: {from: lmdeploy:num_requests_waiting, plus: lmdeploy:num_api_requests_waiting}
      num_requests_waiting_by_reason: {from: lmdeploy:num_requests_waiting, plus: lmdeploy:num_api_requests_waiting, set_labels: {waiting_reason: capacity}}
      engine_sleeping: {from: api_is_sleeping, shards: each}
      progress: {from: lmdeploy:prompt_tokens_total, plus: lmdeploy:generation_tokens_total}
      # The engine lists every other reason too, but never counts them. Nor does it tell a stop from the length limit.
      requests_finished: &lmdeploy_finished
        from: lmdeploy:request_success_total{finished_reason="ResponseType.FINISH"}
        map_labels: {finished_reason: {ResponseType.FINISH: ""}}
      request_success: *lmdeploy_finished
      requests_unsuccessful: lmdeploy:num_requests_failed
      prompt_tokens: lmdeploy:prompt_tokens_total
      prompt_tokens_cached: lmdeploy:cached_tokens_total
      generation_tokens: lmdeploy:generation_tokens_total
      request_prompt_tokens: lmdeploy:request_prompt_tokens
      request_generation_tokens: lmdeploy:request_generation_tokens
      time_to_first_token_seconds:
        from: lmdeploy:time_to_first_token_seconds
        not_while: &lmdeploy_backlog lmdeploy:num_api_requests_waiting > 0
      # The second name also has one observation for each step.
      inter_token_latency_seconds: [lmdeploy:iter_token_latency, lmdeploy:time_per_output_token_seconds]
      e2e_request_latency_seconds: {from: lmdeploy:e2e_request_latency_seconds, not_while: *lmdeploy_backlog}
      request_queue_time_seconds: {from: lmdeploy:request_queue_time_seconds, not_while: *lmdeploy_backlog}
      request_inference_time_seconds: lmdeploy:request_inference_time_seconds
      request_prefill_time_seconds: lmdeploy:request_prefill_time_seconds
      request_decode_time_seconds: lmdeploy:request_decode_time_seconds
      prefill_time_seconds: lmdeploy:request_prefill_time_seconds_sum
      decode_time_seconds: lmdeploy:request_decode_time_seconds_sum
      kv_cache_usage_ratio:
        from: lmdeploy:gpu_cache_usage_perc
        not_while: [lmdeploy:prefix_cache_hit_rate > 0, lmdeploy:cached_tokens_total > 0]
      prefix_cache_queries: {from: lmdeploy:prompt_tokens_total, note: Every prompt token counts as looked up.}
      prefix_cache_hits: lmdeploy:cached_tokens_total
      prefix_cache_hit_rate: lmdeploy:prefix_cache_hit_rate
      spec_decode_drafts: lmdeploy:spec_decode_num_drafts_total
      spec_decode_draft_tokens: lmdeploy:spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: lmdeploy:spec_decode_num_accepted_tokens_total
      spec_decode_accept_rate: {from: lmdeploy:spec_decode_mean_accept_rate, note: Since the start.}

  - name: llama.cpp
    detect: ["llamacpp:*"]
    enable: start it with --metrics
    # Before 2026-08-19, asking for /metrics wakes a sleeping server. It still makes a router load the model.
    state:
      path: /props
      sleeping: is_sleeping
      query: autoload=false
      unloaded: model is not loaded
      router: {field: role, is: router, path: /v1/models, each: data, name: id, status: status.value, loaded: [loaded, sleeping], parameter: model}
    version: [{path: /props, field: build_info, model: model_alias}]
    json:
      - path: /props
        when: scrape
        values: {api_total_slots: total_slots, api_slot_context: default_generation_settings.n_ctx, api_is_sleeping: is_sleeping}
    start_time: {header: Process-Start-Time-Unix}
    flags:
      max_running_requests: {names: [-np, --parallel]}
      shared_kv_cache: [{flags: [-kvu, --kv-unified]}, {env: LLAMA_ARG_KV_UNIFIED, is: ['1', 'on', 'true', enabled]}]
      enables_metrics: [{flags: [--metrics]}, {env: LLAMA_ARG_ENDPOINT_METRICS, is: ['1', 'on', 'true', enabled]}]
      tuning:
        values: [
          -np, --parallel, -c, --ctx-size, -b, --batch-size, -ub, --ubatch-size, -t, --threads, -ngl, --gpu-layers, --n-gpu-layers,
          -fa, --flash-attn, -ctk, --cache-type-k, -ctv, --cache-type-v, -sm, --split-mode, -ts, --tensor-split, --n-cpu-moe, --cache-reuse,
        ]
        switches: [-kvu, --kv-unified, -nkvo, --no-kv-offload, --no-mmap, --mlock, --no-cont-batching]
        env: [LLAMA_ARG_N_PARALLEL, LLAMA_ARG_CTX_SIZE, LLAMA_ARG_N_GPU_LAYERS, LLAMA_ARG_FLASH_ATTN]
    discover:
      commands: [llama-server, llama serve, llama server]
      renamed: ['* --metrics *.gguf', '* --metrics -hf', '* --metrics --models-dir', '* --metrics --models-preset', '*llama-server* --metrics',
        '*llama-server* -m *.gguf', '*llama-server* --model *.gguf', '*llama-server* -hf', '*llama-server* --models-*', '*llama_server* --model',
        '*llamafile* --server']
      images: ["ggml-org/llama.cpp:server*", "ggerganov/llama.cpp:server*"]
      port:
        flags: [--port]
        env: LLAMA_ARG_PORT
        default: [9931, 8080] # It changed in the autumn of 2026.
        presets:
          - {flags: [--embd-gemma-default], default: 8011}
          - flags: [--fim-qwen-1.5b-default, --fim-qwen-3b-default, --fim-qwen-7b-default, --fim-qwen-7b-spec, --fim-qwen-14b-spec, --fim-qwen-30b-default]
            default: 8012
          - {flags: [--gpt-oss-20b-default, --gpt-oss-120b-default], default: 8013}
          - {flags: [--vision-gemma-4b-default, --vision-gemma-12b-default], default: 8014}
      host: {flags: [--host], env: LLAMA_ARG_HOST}
      tls: [{flags: [--ssl-cert-file], env: LLAMA_ARG_SSL_CERT_FILE}]
      path_prefix: {flags: [--api-prefix], env: LLAMA_ARG_API_PREFIX}
      model: {flags: [--alias, -a, --model, -m, --hf-repo, -hf]}
    core: [num_requests_running, num_requests_waiting, prompt_tokens_computed, generation_tokens]
    notes:
      - It counts no requests, failures or latencies.
      - Values have six digits, so past a million a counter moves in steps.
      - Before 2026-08-14 its metrics wait for the step under way, so a hung server times out and is down.
    absent:
      kv_cache_usage_ratio: Only in builds up to about b5440. Watch num_requests_running against max_running_requests instead.
      capacity_usage_ratio: >-
        Start it with --parallel and without --kv-unified. If that is so, and it is not discovered, give the target's max_running_requests.
      prompt_tokens: Builds before 2026-08-13 leave out the cached tokens. Use prompt_tokens_computed_total.
      prompt_tokens_cached: &llama_cached Only in builds from 2026-08-13.
      prefix_cache_queries: *llama_cached
      prefix_cache_hits: *llama_cached
      spec_decode_drafts: &llama_speculation Only in builds from August 2026.
      spec_decode_draft_tokens: *llama_speculation
      spec_decode_accepted_tokens: *llama_speculation
      request_success: &llama_proxy llama.cpp counts no requests and has no histograms. Only a proxy in front of it can measure this.
      request_failures: *llama_proxy
      time_to_first_token_seconds: *llama_proxy
      inter_token_latency_seconds: *llama_proxy
      e2e_request_latency_seconds: *llama_proxy
    live:
      tokens_at_end: true
      # Each decode call gives each busy slot one token.
      tokens_so_far: {from: llamacpp:n_decode_total, times: llamacpp:n_busy_slots_per_decode}
      digits: 6
      advice:
        slot_limited: Raise --parallel, and --ctx-size with it, since the slots share the context. Or add a replica.
        kv_cache_limited: Raise --ctx-size, or lower --parallel.
    capacity: {steps: llamacpp:n_decode_total, kv_cache_per_slot: true, shared_default_slots: 4, longest_request: llamacpp:n_tokens_max}
    metrics:
      max_running_requests: api_total_slots
      max_context_tokens: {from: api_slot_context, note: That of one slot.}
      engine_sleeping: api_is_sleeping
      num_requests_running: llamacpp:requests_processing
      num_requests_waiting: llamacpp:requests_deferred
      # The token counters move only when a request ends.
      progress: llamacpp:n_decode_total
      prompt_tokens: {from: llamacpp:prompt_tokens_total, plus: llamacpp:prompt_tokens_cached_total}
      prompt_tokens_computed: llamacpp:prompt_tokens_total
      prompt_tokens_cached: llamacpp:prompt_tokens_cached_total
      generation_tokens:
        from: llamacpp:tokens_predicted_total
        note: Counted when a request ends.
      prefill_time_seconds: llamacpp:prompt_seconds_total
      decode_time_seconds: llamacpp:tokens_predicted_seconds_total
      kv_cache_usage_ratio: llamacpp:kv_cache_usage_ratio
      prefix_cache_queries: {from: llamacpp:prompt_tokens_total, plus: llamacpp:prompt_tokens_cached_total, note: Every prompt token counts as looked up.}
      prefix_cache_hits: llamacpp:prompt_tokens_cached_total
      spec_decode_drafts: llamacpp:spec_decode_num_drafts_total
      spec_decode_draft_tokens: llamacpp:spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: llamacpp:spec_decode_num_accepted_tokens_total

  - name: TGI
    detect: [tgi_*]
    json: [{path: /info, values: {api_max_total_tokens: max_total_tokens}}]
    flags:
      max_running_requests: {names: [--max-batch-size]}
      tuning:
        values: [
          --max-batch-size, --max-concurrent-requests, --max-input-tokens, --max-total-tokens, --max-batch-prefill-tokens,
          --max-batch-total-tokens, --num-shard, --quantize, --dtype, --kv-cache-dtype, --speculate, --cuda-memory-fraction,
        ]
    version: [{path: /info, field: version, model: model_id}]
    discover:
      commands: [text-generation-launcher, text-generation-router*, tgi-entrypoint.sh]
      images: [huggingface/text-generation-inference]
      port: {flags: [-p, --port], env: PORT, default: [3000, 80]} # Its image sets PORT.
      host: {flags: [--hostname]}
      model: {flags: [--model-id]}
    core: [num_requests_running, num_requests_waiting, prompt_tokens, generation_tokens]
    notes:
      - Its page is empty until the first request. Only the default backend has the queue and batch families.
    absent:
      max_running_requests: TGI limits a batch by its tokens. With --max-batch-size, give the target's max_running_requests.
      request_failures: Absent until it first happens.
      requests_aborted: Absent until it first happens.
      requests_rejected: Absent until it first happens.
      time_to_first_token_seconds: TGI does not measure it. Its largest part under load is request_queue_time_seconds.
      inter_token_latency_seconds: TGI times a batch's steps, and not a request's.
      time_per_output_token_seconds: Its mean time for each token includes prefill. Use request_inference_time_seconds and generation_tokens_total.
      kv_cache_usage_ratio: TGI tells only how many tokens its batch has reserved, which is not their use.
    live:
      tokens_at_end: true
      silent_when_idle: true
      advice:
        slot_limited: Raise --max-batch-size, or add a replica.
        queueing: Its batch has probably reached --max-batch-total-tokens. Ask for fewer max_new_tokens, or add a replica.
    metrics:
      num_requests_running: tgi_batch_current_size
      num_requests_waiting: tgi_queue_size
      progress: tgi_batch_inference_count
      requests_received: tgi_request_count
      request_success: tgi_request_success
      max_context_tokens: api_max_total_tokens
      request_failures: tgi_request_failure{err!~"dropped|overloaded|validation|template"}
      requests_rejected: tgi_request_failure{err="overloaded"}
      requests_aborted: tgi_request_failure{err="dropped"}
      prompt_tokens: tgi_request_input_length_sum
      generation_tokens: tgi_request_generated_tokens_sum
      request_prompt_tokens: tgi_request_input_length
      request_generation_tokens: tgi_request_generated_tokens
      request_params_max_tokens: tgi_request_max_new_tokens
      e2e_request_latency_seconds: tgi_request_duration
      request_queue_time_seconds: tgi_request_queue_duration
      request_inference_time_seconds: tgi_request_inference_duration

  - name: TEI
    detect: [te_*]
    json: [{path: /info, values: {api_max_input_length: max_input_length}}]
    enable: the gRPC build serves its metrics on port 9000
    flags:
      tuning: {values: [--max-batch-tokens, --max-batch-requests, --max-concurrent-requests, --max-client-batch-size, --dtype, --pooling]}
    version: [{path: /info, field: version, model: model_id}]
    discover:
      commands: [text-embeddings-router*]
      images: [huggingface/text-embeddings-inference]
      port: {flags: [-p, --port], env: PORT, default: [3000, 80]} # Its image sets PORT.
      host: {flags: [--hostname]}
      model: {flags: [--model-id]}
    core: [num_requests_waiting, prompt_tokens]
    absent:
      num_requests_running: TEI does not count the batch under way. Watch num_requests_waiting.
      request_failures: Absent until it first happens.
      requests_aborted: Absent until it first happens.
      requests_rejected: Absent until it first happens.
    live:
      silent_when_idle: true
      advice:
        queueing: Raise --max-batch-tokens, or add a replica.
    metrics:
      num_requests_waiting: {from: te_queue_size, note: &tei_inputs Each input to embed counts as a request here.}
      # It grows with each batch that leaves the queue.
      progress: te_batch_next_tokens_sum
      requests_received: te_request_count
      request_success: te_request_success
      max_context_tokens: api_max_input_length
      request_failures:
        from: te_request_failure{err!~"dropped|overloaded|validation|tokenization|batch_size|model_type"}
        note: *tei_inputs
      requests_rejected: te_request_failure{err="overloaded"}
      requests_aborted: te_request_failure{err="dropped"}
      prompt_tokens: te_request_input_length_sum
      request_prompt_tokens: {from: te_request_input_length, note: *tei_inputs}
      e2e_request_latency_seconds: te_request_duration
      request_queue_time_seconds: te_request_queue_duration
      request_inference_time_seconds: te_request_inference_duration

  # The first releases with metrics had five of them, with no prefix and the model "undefined".
  - name: TensorRT-LLM
    detect: [trtllm_*]
    detect_fallback: ['e2e_request_latency_seconds{engine_type!=""}']
    path: /prometheus/metrics
    enable: "set return_perf_metrics: true, and enable_iter_perf_stats: true for the load gauges"
    version: [{path: /version, field: version}]
    unnamed_model: undefined
    labels: {model: model_name, shard: [dp_rank], role: dynamo_component, copies: [pid]}
    flags:
      max_running_requests: {names: [--max_batch_size]}
      tuning:
        values: [--max_batch_size, --max_num_tokens, --max_seq_len, --kv_cache_free_gpu_memory_fraction, --backend, --tp_size, --pp_size, --ep_size]
    discover:
      commands: [trtllm-serve]
      images: [nvidia/tensorrt-llm/release]
      port: {flags: [--port], default: 8000}
      host: {flags: [--host], loopback_by_default: true}
      roles: [{flags: [--server_role], is: [context], role: prefill}, {flags: [--server_role], is: [generation], role: decode}]
    core: [num_requests_running|requests_in_flight, prompt_tokens, generation_tokens]
    notes:
      - Its whole page, the load gauges and time to first token included, changes only when a request ends.
    absent:
      num_requests_running: &trtllm_stats >-
        Set enable_iter_perf_stats: true. Releases from before about March 2026 lack it. With pipeline parallelism, or without
        trtllm_num_scheduled_requests, it cannot tell running from waiting, and has requests_in_flight.
      num_requests_waiting: *trtllm_stats
      kv_cache_usage_ratio: "Set enable_iter_perf_stats: true."
      progress: Nothing on its page is known to move in the middle of a request, so there is no stall alert.
      inter_token_latency_seconds: It has one observation for each request only. Use time_per_output_token_seconds.
      request_failures: Absent until it first happens.
      requests_aborted: Absent until it first happens.
      prefix_cache_hits: Absent until the first hit.
      http_responses: It counts only the replies that are errors. Those that are not a 4xx are in request_failures_total.
      kv_transfer_seconds: &trtllm_dynamo Only on prefill and decode workers of Dynamo.
      kv_transfer_bytes: *trtllm_dynamo
    live:
      tokens_at_end: true
      silent_when_idle: true
      advice:
        slot_limited: Raise --max_batch_size, or add a replica.
        kv_cache_limited: Raise --kv_cache_free_gpu_memory_fraction, lower --max_batch_size, or add a replica.
        prefill_bound: Raise --max_num_tokens, shorten the prompts, or add a replica.
    capacity: {withheld: "Its gauges change only when a request ends, and an estimate from them has not been tested."}
    metrics:
      # The engine's own running gauge has every admitted request, and its waiting gauge is emptied at each step.
      # With pipeline parallelism, the scheduled requests are one micro-batch.
      num_requests_running:
        from: trtllm_num_scheduled_requests
        unless: &trtllm_pipeline trtllm_parallel_config_info{pipeline_parallel_size!~"1|"}
      num_requests_waiting:
        from: &trtllm_taken {sum: [trtllm_num_requests_running, trtllm_num_requests_waiting]}
        minus: trtllm_num_scheduled_requests
        unless: *trtllm_pipeline
      requests_in_flight:
        - {from: *trtllm_taken, unless: trtllm_num_scheduled_requests}
        - {from: *trtllm_taken, only_while: *trtllm_pipeline}
      max_running_requests: trtllm_max_num_active_requests
      requests_finished: [trtllm_request_success_total, request_success_total]
      request_success:
        - trtllm_request_success_total{finished_reason=~"stop|length"}
        - request_success_total{finished_reason=~"stop|length"}
      request_failures:
        from: trtllm_request_error_total{http_code!~"4.."}
        note: Every error reply that is not a 4xx.
      requests_aborted: [trtllm_num_aborted_requests_total, 'trtllm_request_success_total{finished_reason="cancelled"}']
      prompt_tokens: trtllm_prompt_tokens_total
      prompt_tokens_cached: trtllm_prompt_cached_tokens_total
      generation_tokens: trtllm_generation_tokens_total
      time_to_first_token_seconds: [trtllm_time_to_first_token_seconds, time_to_first_token_seconds]
      time_per_output_token_seconds: [trtllm_time_per_output_token_seconds, time_per_output_token_seconds]
      e2e_request_latency_seconds: [trtllm_e2e_request_latency_seconds, e2e_request_latency_seconds]
      request_queue_time_seconds: [trtllm_request_queue_time_seconds, request_queue_time_seconds]
      request_inference_time_seconds: trtllm_request_inference_time_seconds
      request_prefill_time_seconds: trtllm_request_prefill_time_seconds
      request_decode_time_seconds: trtllm_request_decode_time_seconds
      prefill_time_seconds: trtllm_request_prefill_time_seconds_sum
      decode_time_seconds: trtllm_request_decode_time_seconds_sum
      kv_transfer_seconds: trtllm_kv_transfer_latency_seconds
      kv_transfer_bytes: trtllm_kv_transfer_bytes_sum
      kv_cache_usage_ratio: trtllm_kv_cache_utilization
      host_kv_cache_usage_ratio: trtllm_kv_cache_host_utilization
      kv_cache_capacity_tokens: {from: trtllm_kv_cache_max_blocks, times: trtllm_kv_cache_tokens_per_block}
      prefix_cache_queries:
        from: {sum: [trtllm_kv_cache_reused_blocks_total, trtllm_kv_cache_missed_blocks_total]}
        times: trtllm_kv_cache_tokens_per_block
        note: Counted in blocks by the engine.
      prefix_cache_hits:
        from: trtllm_kv_cache_reused_blocks_total
        times: trtllm_kv_cache_tokens_per_block
        note: Counted in blocks by the engine.
      prefix_cache_hit_rate: {from: trtllm_kv_cache_hit_rate, note: By blocks. The window is not known.}
      spec_decode_draft_tokens: trtllm_spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: trtllm_spec_decode_num_accepted_tokens_total

  # MindIE and NIM share most of their bare names, so each is known by names that only it has.
  - name: MindIE
    detect: [npu_cache_usage_perc, request_received_total]
    enable: set MIES_SERVICE_MONITOR_MODE=1 and scrape port 1027
    version: [{path: /info, field: version}, {path: /v2, field: version}]
    labels: {model: model_name}
    discover:
      commands: [mindieservice_daemon]
      config: {default: conf/config.json}
      port: {field: ServerConfig.metricsPort, default: 1027, metrics_only: true}
    core: [num_requests_running, num_requests_waiting, generation_tokens|prompt_tokens]
    absent:
      request_failures: It gives no reason, so a client's mistake may count too. Use requests_unsuccessful_total.
      progress: Nothing on its page is known to move in the middle of a request, so there is no stall alert.
      max_running_requests: MindIE does not tell it. Give its maxBatchSize as the target's max_running_requests.
    live:
      tokens_at_end: true
      advice:
        slot_limited: Raise maxBatchSize, or add a replica.
        kv_cache_limited: Raise npuMemSize, lower maxBatchSize, or add a replica.
    metrics:
      num_requests_running: num_requests_running
      num_requests_waiting: num_requests_waiting
      num_requests_swapped: num_requests_swapped
      requests_received: request_received_total
      request_success: request_success_total
      requests_unsuccessful: request_failed_total
      request_preemptions: num_preemptions_total
      prompt_tokens: prompt_tokens_total
      generation_tokens: generation_tokens_total
      request_prompt_tokens: request_prompt_tokens
      request_generation_tokens: request_generation_tokens
      time_to_first_token_seconds: time_to_first_token_seconds
      # Despite its name it has one observation for each token.
      inter_token_latency_seconds: time_per_output_token_seconds
      e2e_request_latency_seconds: e2e_request_latency_seconds
      kv_cache_usage_ratio: npu_cache_usage_perc
      host_kv_cache_usage_ratio: cpu_cache_usage_perc
      prefix_cache_queries: all_radix_match_num
      prefix_cache_hits: npu_radix_match_hit_num
      prefix_cache_hit_rate: npu_prefix_cache_hit_rate

  - name: NIM
    detect: [num_request_max, request_finish_total]
    path: /v1/metrics
    enable: early images serve /metrics, so put that path in the URL
    version: [{path: /v1/version, field: release}]
    labels: {model: model_name}
    core: [num_requests_running, num_requests_waiting, generation_tokens|prompt_tokens]
    absent:
      request_failures: It gives no reason, so a client's mistake may count too. Use requests_unsuccessful_total.
      progress: Nothing on its page is known to move in the middle of a request, so there is no stall alert.
    metrics:
      num_requests_running: num_requests_running
      num_requests_waiting: num_requests_waiting
      max_running_requests: num_request_max
      requests_finished: request_finish_total
      request_success: request_success_total
      requests_unsuccessful: request_failure_total
      prompt_tokens: prompt_tokens_total
      generation_tokens: generation_tokens_total
      request_prompt_tokens: request_prompt_tokens
      request_generation_tokens: request_generation_tokens
      time_to_first_token_seconds: time_to_first_token_seconds
      # Despite its name it has one observation for each token.
      inter_token_latency_seconds: time_per_output_token_seconds
      e2e_request_latency_seconds: e2e_request_latency_seconds
      kv_cache_usage_ratio: gpu_cache_usage_perc

  - name: mistral.rs
    detect: [mistralrs_*]
    enable: do not pass --disable-metrics
    # The list also has adapters, which name a parent, and an alias, which has no status.
    json:
      - {path: /v1/models, each: data, skip: parent, labels: {id: id}, values: {api_models: {field: status, like: '*'}}}
    core: [num_requests_running, num_requests_waiting, progress]
    flags:
      max_running_requests: {names: [--max-seqs]}
      tuning: {values: [--max-seqs, --isq, --prefix-cache-n]}
    discover:
      commands: [mistralrs serve]
      port: {flags: [-p, --port], default: 1234}
      host: {flags: [--host]}
    notes:
      - Its engine's families name no model, so give the target a model_name.
      - It counts sequences, so with n above 1 each completion is a request.
    absent:
      num_requests_running: &mistralrs_models With several models, each overwrites the gauges of the others.
      num_requests_waiting: *mistralrs_models
      max_running_requests: Only after version 0.9.2. Give the target's max_running_requests, or use a source that sees --max-seqs.
      kv_cache_usage_ratio: Only with paged attention, and with one model.
      request_failures: Absent until it first happens.
      requests_aborted: Absent until it first happens.
      prompt_tokens: &mistralrs_tokens It counts the tokens that it computes, of prompts and output together. They are progress_total.
      generation_tokens: *mistralrs_tokens
      prefix_cache_queries: &mistralrs_sequences It counts sequences, and not tokens. They are on the raw page.
      prefix_cache_hits: *mistralrs_sequences
    live:
      advice:
        slot_limited: Raise --max-seqs, or add a replica.
    capacity: {withheld: "It times only the tokens of streams, so the rest of its load would be missed."}
    metrics:
      num_requests_running: {from: mistralrs_sequences_running, not_while: &mistralrs_several api_models > 1}
      num_requests_waiting: {from: {sum: [mistralrs_sequences_waiting, mistralrs_requests_pending_admission]}, not_while: *mistralrs_several}
      max_running_requests: {from: mistralrs_sequences_capacity, not_while: *mistralrs_several}
      progress: mistralrs_tokens_processed_total
      requests_finished: {from: mistralrs_sequences_completed_total, map_labels: {finished_reason: reason}}
      request_success: {from: 'mistralrs_sequences_completed_total{reason!~"canceled|error"}', map_labels: {finished_reason: reason}}
      request_failures: mistralrs_sequences_completed_total{reason="error"}
      requests_aborted: mistralrs_sequences_completed_total{reason="canceled"}
      http_responses:
        from: >-
          http_requests_total{method="POST", status=~"[245]..",
          path=~"/v1/((chat/)?completions|responses|messages|embeddings|images/generations|audio/speech)"}
        map_labels: {status_class: status}
      request_preemptions: mistralrs_paged_preemptions_total
      time_to_first_token_seconds: {from: mistralrs_time_to_first_token_seconds, note: Streams only.}
      inter_token_latency_seconds: {from: mistralrs_inter_token_latency_seconds, note: Streams only.}
      kv_cache_usage_ratio: {from: mistralrs_kv_cache_blocks_used, divided_by: mistralrs_kv_cache_blocks_total, not_while: *mistralrs_several}
      spec_decode_drafts: mistralrs_speculative_drafts_total
      spec_decode_draft_tokens: mistralrs_speculative_draft_tokens_proposed_total
      spec_decode_accepted_tokens: mistralrs_speculative_draft_tokens_accepted_total

  - name: Xinference
    detect: ["xinference:*"]
    enable: scrape each worker's --metrics-exporter-port, and not the supervisor
    # Its engine label is the backend's name.
    labels: {model: [model_name, model], shard: [model_uid, replica_index]}
    core: [requests_in_flight]
    absent:
      requests_in_flight: Scrape a worker's --metrics-exporter-port. Older releases count only tokens.
      num_requests_running: &xinference_load It does not see its backend's queue. Use requests_in_flight.
      num_requests_waiting: *xinference_load
      request_failures: It does not tell an error from a client's mistake or a refusal. Use requests_unsuccessful_total.
      max_running_requests: Only for a model that was launched with request_limits.
      progress: Nothing on its page is known to move in the middle of a request, so there is no stall alert.
      e2e_request_latency_seconds: Its request duration ends when a stream starts, so it is not mapped.
    live: {tokens_at_end: true}
    metrics:
      requests_in_flight: xinference:model_serve_count
      max_running_requests: xinference:model_request_limit
      requests_received: {from: xinference:model_request_total, note: "Counted when the reply is ready, or its stream starts."}
      requests_unsuccessful: {from: xinference:model_request_errors_total, note: "Counted until the reply is ready, or its stream starts. Refusals are among them."}
      # Only a refusal is counted before it is known whether the reply is a stream.
      requests_rejected: xinference:model_request_total{stream="unknown"}
      prompt_tokens: xinference:input_tokens_total_counter
      generation_tokens: xinference:output_tokens_total_counter
      time_to_first_token_seconds: {from: 'xinference:time_to_first_token_seconds{stream="true"}', note: Streams only.}

  - name: Ollama
    no_metrics: true
    version: [{path: /api/version, field: version}]
    json:
      - path: /api/ps
        when: scrape
        each: models
        labels: {model: name}
        values: {api_size: size, api_size_vram: size_vram, api_context_length: context_length}
    flags:
      tuning:
        env: [OLLAMA_NUM_PARALLEL, OLLAMA_MAX_LOADED_MODELS, OLLAMA_MAX_QUEUE, OLLAMA_CONTEXT_LENGTH, OLLAMA_KV_CACHE_TYPE, OLLAMA_FLASH_ATTENTION]
    labels: {model: model}
    discover:
      commands: [ollama serve, ollama start]
      renamed: ['*ollama* serve']
      images: [ollama/ollama]
      port: {default: 11434}
      host: {env: OLLAMA_HOST}
    notes:
      - It tells nothing of its load, tokens, latency or failures, so none is served and no alert can see them.
    absent:
      model_memory_bytes: &ollama_unloaded No model is loaded. Ollama loads one with the first request for it.
      max_context_tokens: *ollama_unloaded
    live:
      advice:
        cpu_offload: Lower num_ctx or OLLAMA_NUM_PARALLEL, unload other models with ollama stop, or use a smaller quantization.
        cpu_only: Its log says which GPUs it found when it started. If it found none, restart it, and in a container pass --gpus all.
    metrics:
      max_context_tokens: api_context_length
      model_memory_bytes:
        - {from: api_size_vram, set_labels: {tier: gpu}}
        - {from: api_size, minus: api_size_vram, set_labels: {tier: cpu}}

  # Add-ons. Their rules follow those of whichever runtime they are found beside.
  - name: LMCache
    addon: true
    detect: ["lmcache:*"]
    detect_fallback: ["lmcache:*"]
    # Its model_name is the model's path. Every tensor-parallel worker sees the same tokens.
    labels: {model: served_model_name, copies: [worker_id, pid]}
    notes:
      - The multiprocess server, whose names start with lmcache_mp_, shows nothing before its first use.
    absent:
      external_cache_queries: &lmcache_engines The engines of a multiprocess server count the same lookups, so read theirs.
      external_cache_hits: *lmcache_engines
      external_cache_usage_bytes: Set the same PROMETHEUS_MULTIPROC_DIR in all processes. The size of a remote store is not known.
    metrics:
      external_cache_queries: lmcache:num_lookup_tokens_total
      external_cache_hits: lmcache:num_lookup_hits_total
      external_cache_retrieved_tokens: lmcache:num_hit_tokens_total
      external_cache_stored_tokens: lmcache:num_stored_tokens_total
      external_cache_evictions:
        - lmcache:local_cpu_evict_keys_count_total
        - lmcache_mp_l1_evicted_keys_total
        - lmcache_mp_l1_evicted_chunks_total
      # Each worker holds its own slice of the KV cache, so bytes add up. Nothing updates lmcache:remote_cache_usage.
      external_cache_usage_bytes:
        - {from: lmcache:local_cache_usage, set_labels: {tier: cpu}, labels: {copies: [pid]}}
        - {from: lmcache:local_storage_usage, set_labels: {tier: disk}, labels: {copies: [pid]}}
        - {from: lmcache_mp_l1_memory_usage_bytes, set_labels: {tier: cpu}}
        - {from: 'lmcache_mp_l2_usage_bytes{l2_name=~"fs.*"}', set_labels: {tier: disk}}
        - from: lmcache_mp_l2_usage_bytes{l2_name!~"fs.*"}
          map_labels: {tier: l2_name}
          note: The tier of an adapter that is not a file system is its type, such as nixl_store.
      external_cache_retrieve_seconds: lmcache:time_to_retrieve
      external_cache_store_seconds: lmcache:time_to_store

  - name: Dynamo worker
    addon: true
    detect: [dynamo_component_*]
    labels: {shard: [dp_rank], role: dynamo_component}
    discover:
      commands: [python -m dynamo.vllm, python -m dynamo.sglang, python -m dynamo.trtllm]
      port: {env: DYN_SYSTEM_PORT, advice: a worker serves metrics only if DYN_SYSTEM_PORT is set to a port}
      host: {env: DYN_SYSTEM_HOST}
      model: {flags: [--served-model-name, --model, --model-path]}
      roles:
        - {flags: [--disaggregation-mode], env: DYN_VLLM_DISAGGREGATION_MODE, is: [prefill], role: prefill}
        - {flags: [--disaggregation-mode], env: DYN_VLLM_DISAGGREGATION_MODE, is: [decode], role: decode}
        - {env: DYN_TRTLLM_DISAGGREGATION_MODE, is: [prefill], role: prefill}
        - {env: DYN_TRTLLM_DISAGGREGATION_MODE, is: [decode], role: decode}
        - {flags: [--is-prefill-worker], role: prefill}
        - {flags: [--is-decode-worker], role: decode}
      follower: [{flags: [--headless]}]
    metrics:
      # With --engine-request-limit, requests wait before the engine too. Later releases have the second name.
      num_requests_waiting:
        - {from: &dynamo_queue {sum: [dynamo_request_queue, dynamo_backend_admission_request_queue_count]}, shards: all, adds: true}
      num_requests_waiting_by_reason:
        - {from: *dynamo_queue, shards: all, adds: true, set_labels: {waiting_reason: capacity}}
      kv_cache_usage_ratio: [dynamo_component_gpu_cache_usage_percent, dynamo_component_kvstats_gpu_cache_usage_percent]
      requests_rejected: dynamo_rejection_request_total

# Where GPU readings come from. The rules are those of a runtime, but rows that stand for one GPU are never added,
# and a gauge whose reading is impossible gives way to the next rule.
# name, detect, prefixes, core, notes, absent and metrics are as for a runtime. Besides those:
#   labels          Which labels hold the index, uuid, model and host; a MIG slice, its slice_uuid and slice_profile; a holder's
#                   namespace, pod and pid; and, where each partition has an index of its own, its card and partition.
#   vendor          A label of gpu_info.
#   up              A series that is 0 while the source cannot read its GPUs.
#   lost            How a source that fails as a whole blames a lost GPU: texts in nvidia-smi's output, or values of a series.
#   unsupported     Values that stand for no reading.
#   slice_units     How many compute units a GPU has for its slices. The first pattern that fits its model counts.
#   many_pods       The pod's name on a GPU that several pods share.
#   gpustack_order  The index is a position in the GPUStack worker's list of devices.
#   queries, words  nvidia-smi's fields, for newer drivers first, and the numbers that its words stand for.
gpu_sources:
  - name: dcgm-exporter
    detect: [DCGM_FI_*, DCGM_EXP_*]
    vendor: nvidia
    labels:
      index: gpu
      uuid: [UUID, uuid]
      model: modelName
      host: [Hostname, hostname]
      slice: GPU_I_ID
      slice_profile: GPU_I_PROFILE
      namespace: [namespace, pod_namespace]
      pod: [pod, pod_name]
    slice_units: [{model: "*A30", units: 4}, {model: "*RTX PRO 6000*", units: 4}, {model: "*", units: 7}]
    # Exactly these: real energy passes 2^31.
    unsupported: [2147483632, 2147483633, 2147483634, 2147483635, 140737488355328, 140737488355329, 140737488355330, 140737488355331]
    core: [gpu_utilization_ratio, gpu_memory_used_bytes]
    notes:
      - A reading can be 30 s old, and the page does not say.
      - With time-slicing or MPS it names only one of a GPU's pods, unless it runs with --kubernetes-virtual-gpus.
    absent:
      gpu_sm_active_ratio: Add DCGM_FI_PROF_SM_ACTIVE to its list of fields, or DCGM_FI_PROF_SM_UTIL_RATIO from 4.9.
      gpu_memory_total_bytes: Add DCGM_FI_DEV_FB_RESERVED to its list of fields. Used and free memory alone are 1 to 3% short of the total.
      gpu_power_limit_watts: Add DCGM_FI_DEV_POWER_MGMT_LIMIT to its list of fields, or DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS from 4.9.
      gpu_healthy: Add DCGM_EXP_GPU_HEALTH_STATUS to its list of fields. Without it, only a failed row remapping and Xid 79 show.
      gpu_throttled: Add DCGM_FI_DEV_CLOCK_THROTTLE_REASONS to its list of fields.
      gpu_ecc_uncorrected_errors: Add DCGM_FI_DEV_ECC_DBE_VOL_TOTAL to its list of fields.
      gpu_last_xid: Some releases show it only after the first error.
    # Version 4.9 renamed its fields, and gives ratios, bytes and joules.
    metrics:
      gpu_utilization_ratio:
        # Some releases give each slice a GPU_UTIL of 0.
        - DCGM_FI_DEV_GPU_UTIL_RATIO{GPU_I_ID=""}
        - {from: 'DCGM_FI_DEV_GPU_UTIL{GPU_I_ID=""}', scale: 0.01}
        - DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO
        - DCGM_FI_PROF_GR_ENGINE_ACTIVE
      gpu_sm_active_ratio: [DCGM_FI_PROF_SM_UTIL_RATIO, DCGM_FI_PROF_SM_ACTIVE]
      gpu_tensor_active_ratio: [DCGM_FI_PROF_TENSOR_UTIL_RATIO, DCGM_FI_PROF_PIPE_TENSOR_ACTIVE]
      gpu_memory_busy_ratio: ['DCGM_FI_DEV_MEMORY_UTIL_RATIO{GPU_I_ID=""}', {from: 'DCGM_FI_DEV_MEM_COPY_UTIL{GPU_I_ID=""}', scale: 0.01}]
      gpu_memory_bandwidth_ratio: [DCGM_FI_PROF_DRAM_UTIL_RATIO, DCGM_FI_PROF_DRAM_ACTIVE]
      gpu_memory_used_bytes: [DCGM_FI_DEV_FB_USED_BYTES, {from: DCGM_FI_DEV_FB_USED, scale: 1048576}]
      gpu_memory_total_bytes:
        - DCGM_FI_DEV_FB_CAPACITY_BYTES
        - {from: DCGM_FI_DEV_FB_TOTAL, scale: 1048576}
        - {from: DCGM_FI_DEV_FB_USED_BYTES, plus: [DCGM_FI_DEV_FB_FREE_BYTES, DCGM_FI_DEV_FB_RESERVED_BYTES]}
        - from: {sum: [DCGM_FI_DEV_FB_USED, DCGM_FI_DEV_FB_FREE, DCGM_FI_DEV_FB_RESERVED]}
          requires: [DCGM_FI_DEV_FB_USED, DCGM_FI_DEV_FB_FREE, DCGM_FI_DEV_FB_RESERVED]
          scale: 1048576
      gpu_power_watts: [DCGM_FI_DEV_BOARD_POWER_WATTS, DCGM_FI_DEV_POWER_USAGE]
      gpu_power_limit_watts:
        - DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS
        - DCGM_FI_DEV_ENFORCED_POWER_LIMIT
        - DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS
        - DCGM_FI_DEV_POWER_MGMT_LIMIT
      gpu_energy_joules: [DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL, {from: DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, scale: 0.001}]
      gpu_temperature_celsius: [DCGM_FI_DEV_GPU_TEMP_CELSIUS, DCGM_FI_DEV_GPU_TEMP]
      gpu_throttled:
        - {from: DCGM_FI_DEV_CLOCKS_EVENT_REASONS, any_bit: 0x4, set_labels: {reason: power}}
        - {from: DCGM_FI_DEV_CLOCKS_EVENT_REASONS, any_bit: 0x60, set_labels: {reason: thermal}}
        - {from: DCGM_FI_DEV_CLOCKS_EVENT_REASONS, any_bit: 0x88, set_labels: {reason: hardware}}
        - {from: DCGM_FI_DEV_CLOCK_THROTTLE_REASONS, any_bit: 0x4, set_labels: {reason: power}}
        - {from: DCGM_FI_DEV_CLOCK_THROTTLE_REASONS, any_bit: 0x60, set_labels: {reason: thermal}}
        - {from: DCGM_FI_DEV_CLOCK_THROTTLE_REASONS, any_bit: 0x88, set_labels: {reason: hardware}}
      gpu_ecc_uncorrected_errors: DCGM_FI_DEV_ECC_DBE_VOL_TOTAL
      gpu_last_xid: [DCGM_FI_DEV_XID_ERROR, DCGM_FI_DEV_XID_ERRORS]
      # The first two give only 0. After Xid 79 a GPU needs a reboot. A health watch is 0 for pass, 10 for warn and 20 for fail.
      gpu_healthy:
        - from: {sum: [DCGM_FI_DEV_XID_ERROR, DCGM_FI_DEV_XID_ERRORS]}
          below: 1
          only_while: [DCGM_FI_DEV_XID_ERROR == 79, DCGM_FI_DEV_XID_ERRORS == 79]
        - from: {sum: [DCGM_FI_DEV_ROW_REMAP_FAILED, DCGM_FI_DEV_ROW_REMAP_FAILURE]}
          below: 1
          only_while: [DCGM_FI_DEV_ROW_REMAP_FAILED > 0, DCGM_FI_DEV_ROW_REMAP_FAILURE > 0]
        - {from: DCGM_EXP_GPU_HEALTH_STATUS, below: 20}

  - name: nvidia_gpu_exporter
    detect: [nvidia_smi_gpu_info, nvidia_smi_last_collect_success, nvidia_smi_command_exit_code]
    vendor: nvidia
    labels: {index: index, uuid: uuid, model: name, slice: gpu_instance_id, slice_uuid: mig_uuid, slice_profile: profile, pid: pid}
    slice_units: [{model: "*A30", units: 4}, {model: "*RTX PRO 6000*", units: 4}, {model: "*", units: 7}]
    up: nvidia_smi_last_collect_success
    lost: {series: nvidia_smi_command_exit_code, values: [15]}
    # With MIG there may be no utilisation, and with unified memory no memory.
    core: [gpu_utilization_ratio|gpu_memory_used_bytes]
    notes:
      - It lists processes only with --collect.compute-apps.
    absent:
      gpu_energy_joules: Only its NVML backend has it.
      gpu_last_xid: Only its NVML backend has it, after the first error.
    metrics:
      gpu_utilization_ratio: [nvidia_smi_utilization_gpu_ratio, nvidia_smi_mig_graphics_activity_ratio]
      gpu_sm_active_ratio: nvidia_smi_mig_sm_activity_ratio
      gpu_tensor_active_ratio: nvidia_smi_mig_tensor_activity_ratio
      gpu_memory_busy_ratio: nvidia_smi_utilization_memory_ratio
      gpu_memory_used_bytes: [nvidia_smi_memory_used_bytes, nvidia_smi_mig_memory_used_bytes]
      gpu_memory_total_bytes: [nvidia_smi_memory_total_bytes, nvidia_smi_mig_memory_total_bytes]
      gpu_power_watts: nvidia_smi_power_draw_watts
      gpu_power_limit_watts: [nvidia_smi_enforced_power_limit_watts, nvidia_smi_power_limit_watts]
      gpu_energy_joules: nvidia_smi_energy_joules_total
      gpu_temperature_celsius: nvidia_smi_temperature_gpu
      gpu_throttled:
        - {from: nvidia_smi_clocks_event_reasons_active, any_bit: 0x4, set_labels: {reason: power}}
        - {from: nvidia_smi_clocks_event_reasons_active, any_bit: 0x60, set_labels: {reason: thermal}}
        - {from: nvidia_smi_clocks_event_reasons_active, any_bit: 0x88, set_labels: {reason: hardware}}
        - {from: nvidia_smi_clocks_throttle_reasons_active, any_bit: 0x4, set_labels: {reason: power}}
        - {from: nvidia_smi_clocks_throttle_reasons_active, any_bit: 0x60, set_labels: {reason: thermal}}
        - {from: nvidia_smi_clocks_throttle_reasons_active, any_bit: 0x88, set_labels: {reason: hardware}}
      gpu_ecc_uncorrected_errors: nvidia_smi_ecc_errors_uncorrected_volatile_total
      gpu_last_xid: {from: {label: xid, of: nvidia_smi_xid_last_timestamp_seconds, latest: true}}
      gpu_healthy:
        - {from: 'nvidia_smi_xid_last_timestamp_seconds{xid="79"}', below: 1, only_while: 'nvidia_smi_xid_last_timestamp_seconds{xid="79"} > 0'}
        - {from: nvidia_smi_remapped_rows_failure, below: 1, only_while: nvidia_smi_remapped_rows_failure > 0}
        - {from: nvidia_smi_gpu_recovery_action, below: 1}

  # Its CSV is read as a page: the field power.draw is smi_power_draw.
  - name: nvidia-smi
    detect: [smi_row]
    vendor: nvidia
    labels: {index: index, uuid: [uuid, gpu_uuid], model: [name, gpu_name], pid: pid}
    queries:
      - [index, uuid, name, pci.bus_id, utilization.gpu, utilization.memory, memory.used, memory.total, power.draw, enforced.power.limit,
        temperature.gpu, ecc.errors.uncorrected.volatile.total, mig.mode.current, clocks_event_reasons.active, remapped_rows.failure,
        gpu_recovery_action]
      - [index, uuid, name, pci.bus_id, utilization.gpu, utilization.memory, memory.used, memory.total, power.draw, enforced.power.limit,
        temperature.gpu, ecc.errors.uncorrected.volatile.total, mig.mode.current, clocks_throttle_reasons.active]
      - [index, uuid, name, pci.bus_id, utilization.gpu, utilization.memory, memory.used, memory.total, power.draw, enforced.power.limit,
        temperature.gpu, ecc.errors.uncorrected.volatile.total, mig.mode.current]
      - [index, uuid, name, utilization.gpu, memory.used, memory.total, power.draw, temperature.gpu]
    lost: {texts: [Unable to determine the device handle, GPU is lost, No devices were found]}
    words: {"No": 0, "Yes": 1, None: 0, Reset: 1, GPU Reset: 1, Reboot: 2, Node Reboot: 2, Drain P2P: 3, Drain and Reset: 4}
    core: [gpu_utilization_ratio|gpu_memory_used_bytes]
    notes:
      - It shows no MIG slices, and no utilisation while MIG is on.
    metrics:
      gpu_utilization_ratio: {from: smi_utilization_gpu, scale: 0.01}
      gpu_memory_busy_ratio: {from: smi_utilization_memory, scale: 0.01}
      gpu_memory_used_bytes: {from: smi_memory_used, scale: 1048576}
      gpu_memory_total_bytes: {from: smi_memory_total, scale: 1048576}
      gpu_power_watts: smi_power_draw
      gpu_power_limit_watts: [smi_enforced_power_limit, smi_power_limit]
      gpu_temperature_celsius: smi_temperature_gpu
      gpu_throttled:
        - {from: smi_clocks_event_reasons_active, any_bit: 0x4, set_labels: {reason: power}}
        - {from: smi_clocks_event_reasons_active, any_bit: 0x60, set_labels: {reason: thermal}}
        - {from: smi_clocks_event_reasons_active, any_bit: 0x88, set_labels: {reason: hardware}}
        - {from: smi_clocks_throttle_reasons_active, any_bit: 0x4, set_labels: {reason: power}}
        - {from: smi_clocks_throttle_reasons_active, any_bit: 0x60, set_labels: {reason: thermal}}
        - {from: smi_clocks_throttle_reasons_active, any_bit: 0x88, set_labels: {reason: hardware}}
      gpu_ecc_uncorrected_errors: smi_ecc_errors_uncorrected_volatile_total
      gpu_healthy:
        - {from: smi_remapped_rows_failure, below: 1, only_while: smi_remapped_rows_failure > 0}
        - {from: smi_gpu_recovery_action, below: 1}

  - name: AMD
    detect: [gpu_gfx_activity, gpu_nodes_total, 'gpu_*{gpu_id!="", gpu_partition_id!=""}']
    prefixes: [amd_]
    vendor: amd
    labels:
      index: gpu_id
      uuid: gpu_uuid
      model: [product_name, card_model]
      host: hostname
      card: serial_number
      partition: gpu_partition_id
      namespace: namespace
      pod: pod
      pid: kfd_process_id
    unsupported: [65535, 4294967295]
    core: [gpu_utilization_ratio, gpu_memory_used_bytes]
    notes:
      - A reading can be 15 s old.
      - The labels gpu_uuid, product_name and kfd_process_id are off by default. Without the second, the model is often a part number.
    metrics:
      gpu_utilization_ratio: {from: gpu_gfx_activity, scale: 0.01}
      gpu_sm_active_ratio: {from: gpu_prof_sm_active, scale: 0.01}
      gpu_tensor_active_ratio: {from: gpu_prof_tensor_active_percent, scale: 0.01}
      gpu_memory_busy_ratio: {from: gpu_umc_activity, scale: 0.01}
      gpu_memory_used_bytes: {from: gpu_used_vram, scale: 1048576}
      gpu_memory_total_bytes: {from: gpu_total_vram, scale: 1048576}
      # Later partitions say 0 W, also where no serial number ties them to their card.
      gpu_power_watts:
        - 'gpu_power_usage{gpu_partition_id!~"[1-9].*"}'
        - 'gpu_package_power{gpu_partition_id!~"[1-9].*"}'
        - 'gpu_average_package_power{gpu_partition_id!~"[1-9].*"}'
      gpu_energy_joules: {from: gpu_energy_consumed, scale: 0.000001}
      gpu_temperature_celsius: [gpu_junction_temperature, gpu_edge_temperature]
      gpu_ecc_uncorrected_errors: gpu_ecc_uncorrect_total
      gpu_healthy: gpu_health

  - name: Ascend
    detect: [npu_chip_info_*, machine_npu_nums]
    vendor: ascend
    labels: {index: [id, npuID], uuid: vdie_id, model: [model_name, name], namespace: namespace, pod: pod_name, pid: process_id}
    many_pods: not_displayed_for_multi_pod
    unsupported: [-1]
    core: [gpu_utilization_ratio, gpu_memory_used_bytes]
    notes:
      - Utilisation and power can be 5 s old, and memory 60 s.
    absent:
      gpu_power_watts: A 310P repeats its card's power on each chip, so it is left out.
    metrics:
      gpu_utilization_ratio:
        - {from: npu_chip_info_utilization, scale: 0.01}
        - {from: npu_chip_info_overall_utilization, scale: 0.01}
      gpu_memory_bandwidth_ratio: {from: npu_chip_info_hbm_bandwidth_utilization, scale: 0.01}
      gpu_memory_used_bytes:
        - {from: npu_chip_info_hbm_used_memory, scale: 1048576}
        - {from: npu_chip_info_used_memory, scale: 1048576}
      gpu_memory_total_bytes:
        - {from: npu_chip_info_hbm_total_memory, scale: 1048576}
        - {from: npu_chip_info_total_memory, scale: 1048576}
      gpu_power_watts: 'npu_chip_info_power{model_name!~"310P.*"}'
      gpu_temperature_celsius: npu_chip_info_temperature
      gpu_ecc_uncorrected_errors: npu_chip_info_hbm_ecc_double_bit_error_cnt
      gpu_healthy: npu_chip_info_health_status

  - name: GPUStack worker
    detect: ["gpustack:worker_node_*", worker_node_gpu_info]
    labels: {index: gpu_index, model: gpu_name, host: worker_name}
    gpustack_order: true
    core: [gpu_utilization_ratio, gpu_memory_used_bytes]
    absent:
      gpu_power_watts: GPUStack has it after v2.2.3.
      gpu_power_limit_watts: GPUStack tells only the default limit, and not the one in force.
    # It gives zeros for a GPU that it cannot read.
    metrics:
      gpu_utilization_ratio:
        from: gpustack:worker_node_gpu_utilization_rate
        scale: 0.01
        not_while: &gpustack_unread gpustack:worker_node_gram_total_bytes == 0
      gpu_memory_used_bytes: {from: gpustack:worker_node_gram_used_bytes, not_while: *gpustack_unread}
      gpu_memory_total_bytes: gpustack:worker_node_gram_total_bytes
      gpu_power_watts: {from: gpustack:worker_node_gpu_power_used_watts, not_while: *gpustack_unread}
      gpu_temperature_celsius: {from: gpustack:worker_node_gpu_temperature_celsius, not_while: *gpustack_unread}
