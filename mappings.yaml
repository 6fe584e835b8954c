# The unified schema, and everything the exporter knows about each runtime.
# docs/mappings.md describes the format. For each family the first rule that is present wins.
#
# These keys of a runtime describe quirks that few engines have, so they are explained here, beside the engines that use them.
#
# `state` names a JSON route that is requested before the metrics, which would wake a sleeping engine. See llama.cpp.
#   path, sleeping: The route, and the field that is true while the engine sleeps.
#   query: Parameters that stop a router from loading a model, such as autoload=false. They are added to any URL that already has a
#     query.
#   unloaded: The text in a router's error response when the model is not loaded.
#   router: The server is a router if the state route's `field` has the value `is`. The route `path` then lists the models under
#     `each`. A model is loaded if its `status` field has one of the values in `loaded`, and its `name` field names it.
#     `parameter` is the query parameter that selects a model.
#
# `live` describes what matters when an engine is judged over a few seconds, as `top` does.
#   tokens_at_end: true if the token counters may grow only when a request ends.
#   tokens_so_far: For such a runtime, rules for a token count that includes the running requests.
#   gauge_delay: How long the gauges may still show requests that have ended, such as 30s.
#   digits: The number of significant digits, if the engine rounds its values.
#   silent_when_idle: true if the page is empty until the first request.
#   blind_while_idle: true if an engine that hangs while idle keeps reporting no requests, even when new ones arrive. An idle engine
#     is then shown as unknown.
#   models_overlap: true if several models may count the same request, so that their requests must not be added up.
#   advice: The advice to show for each of the findings no_progress, slot_limited, kv_cache_limited, queueing, prefill_bound,
#     cpu_offload and cpu_only.
#
# `capacity` adjusts the estimate of capacity. A slot is the room for one running request.
#   withheld: Turns the estimate off. The value is a sentence that says why it would be wrong. Set it to "" to turn on an estimate
#     that the built-in file withholds.
#   steps: Rules for a count of decode steps. For a runtime with no latency histogram, tokens_so_far divided by the steps gives the
#     batch size.
#   kv_cache_per_slot: true if each slot has its own KV cache, so that kv_cache_usage_ratio is not needed. The estimate then assumes
#     that the engine batches as llama.cpp does.
#   shared_default_slots: The number of slots that the engine has when it is started without a limit. Set it only if those default
#     slots share one KV cache.
#   longest_request: Rules for the size in tokens of the longest request so far. If the slots share a cache, there is an estimate
#     only while the cache has room for such a request in every slot.
#
# Under `flags`:
#   enables_idle_load: Conditions, one of which must be true for a blind_while_idle engine to report the requests that it has not
#     scheduled yet.
#   least_default_max_running_requests: The lowest limit on running requests that the engine may choose when it is
#     started without one.
#   shared_kv_cache: Conditions under which the engine's slots share one KV cache.
#
# Under `discover`:
#   renamed: Commands that are only probably this runtime, such as '*acme* serve'. Such a process is a target only while it listens.
#   metrics_port: A setting for a separate metrics port, which is used if the condition `when` is true. If the engine was started
#     without the setting, the metrics port is the engine's port plus `offset`.
#   servers: A setting for the number of servers that one command starts, which is used if the condition `when` is true. The servers
#     listen on consecutive ports.
#   port.presets: Conditions that each have their own default port.
#   port.advice: The text to show when no port is found.
#   port.metrics_only: true if this port serves only metrics, so that a pod's probes use a different one.
#   host.loopback_by_default: true if the engine listens only on loopback unless it is given a host. In a pod, the exporter then
#     also tries the port of a proxy container.
#
# `first_rank` is for an engine that spans several hosts, each of which reports the same copies. It makes the exporter read each shard
# from one host only. See SGLang.
#   labels: The rank labels, which must also be in `copies`.
#   shown_by: Selectors for series that only a shard's first rank has.
#
# `forwarders` finds models that only pass requests on, such as a Triton ensemble. A model is a forwarder if it has a series that a
# selector in `models` matches, and none that a selector in `except` matches.
#
# `may_leak: true`, on a value of an `idle` JSON route, marks a request count that may still include finished requests. The exporter
# subtracts the requests that stay in the count while the engine does other work.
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
    help: >-
      Waiting requests, split into those that wait for capacity and those deferred for another reason, such as a KV transfer. The series add
      up to num_requests_waiting.
  num_requests_pending: {type: gauge, minimum: 0, help: Requests that wait in front of an engine which does not report its own queue.}
  requests_in_flight:
    type: gauge
    minimum: 0
    help: >-
      Requests that were accepted and have not finished, whether running or waiting. Only frontends, and servers that cannot tell the two
      apart, have this metric.
  num_requests_swapped: {type: gauge, minimum: 0, help: Requests whose KV cache was moved to host memory.}
  max_running_requests: {type: gauge, minimum: 0, help: The most requests that the engine runs at once.}
  max_context_tokens:
    type: gauge
    combine: max
    minimum: 1
    help: The most tokens that the engine accepts for one request, prompt and output together.
  engine_sleeping: {type: gauge, combine: max, minimum: 0, help: "1 if the shard has been put to sleep, and 0 if it is awake."}
  replica_hosts: {type: gauge, combine: max, minimum: 1, help: The number of hosts that the engine was started on.}
  progress: {type: counter, help: "A number without a unit that grows whenever the engine does work, even in the middle of a request."}

  # Capacity. These are estimated from the latest scrapes, and no rule fills them.
  capacity_usage_ratio:
    type: gauge
    help: >-
      How full the replica is, from 0 to 1. This is its load divided by the most that it could sustain with the same mix of requests,
      estimated over 5 minutes.
  capacity_usage_1m_ratio:
    type: gauge
    help: Like capacity_usage_ratio, but over the last minute, or four scrapes if those take longer. It is noisier, and shows a surge sooner.
  unloaded_time_per_token_seconds:
    type: gauge
    help: The estimated time for each token of a request that runs alone. It shows the engine's speed independently of its load.

  # Requests. One is a completion, or an input to embed. It counts only at the engine that makes its last token.
  requests_received: {type: counter, help: Requests that reached the engine.}
  requests_finished:
    type: counter
    labels: [finished_reason]
    help: >-
      Requests that ended, for any reason. A request is one completion, or one input to embed. SGLang counts one extra request when a client
      asks for several completions.
  request_success:
    type: counter
    labels: [finished_reason]
    help: Requests that succeeded, counted once for each completion. Aborted requests are not included.
  request_failures: {type: counter, help: Requests that ended in an error. Aborted requests are not included.}
  requests_unsuccessful:
    type: counter
    help: Requests that did not succeed, on an engine that does not separate errors from aborts or from clients' mistakes.
  requests_aborted: {type: counter, help: Requests that the client cancelled or abandoned.}
  requests_rejected: {type: counter, help: Requests that were refused because of overload.}
  http_responses:
    type: counter
    labels: [status_class]
    help: HTTP responses on inference routes, split into 2xx, 4xx and 5xx. A stream that fails after it has started counts as a 2xx.
  http_unavailable_responses:
    type: counter
    help: HTTP responses with status 503 on inference routes. A request that does not stream gets this status when the queue is full.
  request_preemptions: {type: counter, help: The number of times that a running request was put back in the queue to free KV cache.}

  # Tokens
  prompt_tokens: {type: counter, help: "Prompt tokens, including those served from a cache."}
  prompt_tokens_cached: {type: counter, help: Prompt tokens served from a cache.}
  prompt_tokens_computed: {type: counter, help: Prompt tokens that this server computed.}
  generation_tokens: {type: counter, help: Generated tokens.}
  request_prompt_tokens: {type: histogram, help: Prompt tokens per request.}
  request_generation_tokens: {type: histogram, help: Generated tokens per request.}
  request_prefill_kv_computed_tokens: {type: histogram, help: Prompt tokens per request that were not found in any cache.}
  request_params_n: {type: histogram, help: The number of completions that each request asked for.}
  request_params_max_tokens: {type: histogram, help: The max_tokens parameter of each request.}

  # What a frontend, a prefill server or a step of an ensemble gives up of the totals above. No rule has to fill these.
  forwarded_requests:
    type: counter
    labels: [outcome]
    help: Requests that a frontend, a prefill server or a step of an ensemble handled. Do not add up servers that the same request passes through.
  forwarded_tokens:
    type: counter
    labels: [kind]
    help: Prompt and generated tokens of the requests in forwarded_requests_total. Do not add up servers that the same request passes through.

  # Latency. It is served on these buckets, which hold the current bounds of vLLM and SGLang.
  time_to_first_token_seconds:
    type: histogram
    help: Time from a request's arrival to its first token, queueing included.
    buckets: [.001, .005, .01, .02, .04, .06, .08, .1, .2, .25, .4, .5, .6, .75, .8, 1, 2, 2.5, 4, 5, 6, 7.5, 8, 10,
      20, 40, 60, 80, 100, 160, 200, 400, 640, 2560]
  inter_token_latency_seconds:
    type: histogram
    help: Time between two consecutive outputs of a request. There is one observation for each token or decode step.
    buckets: [.002, .004, .006, .008, .01, .015, .02, .025, .03, .035, .04, .05, .06, .075, .08, .1, .15, .2, .3, .4,
      .5, .6, .75, .8, 1, 2, 2.5, 4, 5, 6, 7.5, 8, 10, 20, 40, 80]
  time_per_output_token_seconds:
    type: histogram
    help: A request's mean time per token, not counting its first token. There is one observation for each request.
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
    help: Time that a request ran, not counting its time in the queue.
    buckets: &phase_buckets [.3, .5, .8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680]
  request_prefill_time_seconds: {type: histogram, buckets: *phase_buckets, help: Time that a request spent in prefill.}
  request_decode_time_seconds: {type: histogram, buckets: *phase_buckets, help: Time that a request spent in decode.}
  prefill_time_seconds: {type: counter, help: Total time that requests spent in prefill.}
  decode_time_seconds: {type: counter, help: Total time that requests spent in decode.}

  # Objectives. The exporter's config sets them, and no rule does.
  objective_observations: {type: counter, labels: [objective], help: The number of latencies that were compared with an objective.}
  objective_misses:
    type: counter
    labels: [objective]
    help: The number of latencies that certainly missed an objective, because they were above objective_bound_seconds.
  objective_undecided:
    type: counter
    labels: [objective]
    help: The number of latencies that may or may not have met an objective, because its threshold lies inside their histogram bucket.
  objective_latency_seconds:
    type: counter
    labels: [objective]
    help: The sum of the latencies that were compared with an objective. It is served only if the threshold lies inside one of the engine's buckets.
  objective_latency_ceiling_seconds:
    type: counter
    labels: [objective]
    help: >-
      The highest value that objective_latency_seconds_total could have if every undecided latency had met the objective. If the real sum
      grows faster, some of the undecided latencies were misses.
  objective_threshold_seconds: {type: gauge, labels: [objective], help: The highest latency that meets an objective.}
  objective_bound_seconds: {type: gauge, labels: [objective], help: The engine's nearest bucket bound at or above an objective's threshold.}
  objective_lower_bound_seconds: {type: gauge, labels: [objective], help: The engine's nearest bucket bound at or below an objective's threshold.}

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
    help: >-
      The prefix cache hit ratio as the engine reports it. The period that it covers depends on the runtime, so prefer to divide the rate of
      hits by the rate of queries.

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
  model_memory_bytes: {type: gauge, labels: [tier], minimum: 0, help: "Memory that a loaded model uses, split into the tiers gpu and cpu."}

  # Speculative decoding
  spec_decode_drafts: {type: counter, help: Drafts made by speculative decoding.}
  spec_decode_draft_tokens: {type: counter, help: Tokens drafted by speculative decoding.}
  spec_decode_accepted_tokens: {type: counter, help: Drafted tokens that were accepted.}
  spec_decode_accept_rate:
    type: gauge
    combine: max
    minimum: 0
    help: >-
      The share of drafted tokens that were accepted, as the engine reports it. The period that it covers depends on the runtime, so prefer
      the token counters.

  # A KV cache outside the engine
  external_cache_queries: {type: counter, help: Tokens looked up in the external KV cache.}
  external_cache_hits: {type: counter, help: Tokens found in the external KV cache.}
  external_cache_retrieved_tokens: {type: counter, help: Tokens loaded from the external KV cache.}
  external_cache_stored_tokens: {type: counter, help: Tokens written to the external KV cache.}
  external_cache_evictions: {type: counter, help: Keys evicted from the external KV cache's CPU tier.}
  external_cache_usage_bytes: {type: gauge, labels: [tier], minimum: 0, help: Bytes stored in the external KV cache.}
  external_cache_retrieve_seconds:
    type: histogram
    help: Time to load from the external KV cache.
    buckets: &transfer_buckets [.001, .005, .01, .02, .04, .06, .08, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10]
  external_cache_store_seconds: {type: histogram, buckets: *transfer_buckets, help: Time to write to the external KV cache.}

  # Which counts of an aligned histogram are exact. No rule fills these.
  first_token_bounds_info:
    type: gauge
    labels: [bounds]
    help: Lists the bucket bounds of time_to_first_token_seconds that the engine itself has. The counts at these bounds are exact.
  histogram_last_bound_seconds:
    type: gauge
    labels: [histogram]
    help: >-
      The engine's highest bucket bound, for a histogram that is served with higher bounds. If a quantile is above this bound, its true
      value is not known.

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
        The requests of an ensemble, and of its steps other than the LLM, are counted in forwarded_requests_total. The exporter recognises
        such models by their usual names, such as ensemble and preprocessing. It also reads each model's config if the target's version_url
        points to Triton's HTTP port.
    absent:
      num_requests_running: &triton_trtllm Triton reports this only with the TensorRT-LLM backend.
      num_requests_waiting: >-
        The vLLM backend does not report its own queue. Requests that wait in Triton, in front of the backend, are in num_requests_pending.
      request_failures: Triton does not separate errors from clients' mistakes. Use requests_unsuccessful_total.
      max_running_requests: *triton_trtllm
      kv_cache_usage_ratio: *triton_trtllm
      kv_cache_capacity_tokens: *triton_trtllm
      prompt_tokens: &triton_llm Triton reports this only with an LLM backend. The vLLM backend also needs the model parameter REPORT_CUSTOM_METRICS.
      generation_tokens: *triton_llm
      time_to_first_token_seconds: >-
        This needs the vLLM backend with the model parameter REPORT_CUSTOM_METRICS. Triton's own time to the first response is not used,
        because without streaming it covers the whole answer.
      progress: This runtime has no metric that is known to grow in the middle of a request, so there is no stall alert for it.
    live:
      tokens_at_end: true
      models_overlap: true
      advice:
        slot_limited: Raise the model's max_batch_size, or add an instance or a replica.
        kv_cache_limited: Raise the model's kv_cache_free_gpu_mem_fraction, lower its max_batch_size, or add a replica.
    capacity: {withheld: No Triton backend reports both its running requests and the time between tokens.}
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
        note: This counts requests that timed out in the scheduler's queue.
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
    enable: set DYN_SYSTEM_PORT on each worker; the frontend's metrics are always on
    labels: {model: model, fixed_role: frontend}
    discover:
      commands: [python -m dynamo.frontend]
      port: {flags: ['--http-p[ort]'], env: DYN_HTTP_PORT, default: 8000}
      host: {flags: ['--http-h[ost]'], env: DYN_HTTP_HOST}
      tls: [{flags: [--tls-cert-path], env: DYN_TLS_CERT_PATH}]
      path: {env: DYN_HTTP_SVC_METRICS_PATH}
    core: [requests_in_flight]
    absent:
      num_requests_running: &dynamo_load A frontend cannot tell running requests from waiting ones. Use requests_in_flight, or scrape its workers.
      num_requests_waiting: *dynamo_load
      kv_cache_usage_ratio: &dynamo_workers Only the workers report this. Scrape each worker's DYN_SYSTEM_PORT.
      kv_cache_capacity_tokens: *dynamo_workers
      max_running_requests: *dynamo_workers
      request_failures: This counter appears only after the first such event.
      requests_aborted: This counter appears only after the first such event.
      requests_rejected: This counter appears only after the first such event.
    live:
      advice:
        no_progress: Check its workers first, because a frontend only waits for them.
        queueing: Check its workers, or add a worker.
    metrics:
      requests_in_flight: [dynamo_frontend_inflight_requests, dynamo_frontend_active_requests]
      max_context_tokens: dynamo_frontend_model_context_length
      progress:
        from: dynamo_frontend_output_tokens_total
        note: The counter does not grow during prefill, or for an embedding model.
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
      - Requests, tokens and latency describe the whole pipeline, because every stage sees the same request. Only KV cache usage is split by stage.
      - The gauges are updated only when a stage produces output.
    absent:
      progress: This runtime has no metric that is known to grow in the middle of a request, so there is no stall alert for it.
      num_requests_running: Some releases count a request that waits inside a stage as running. Use requests_in_flight.
      num_requests_waiting: &omni_stats Start the engine with --log-stats. Without that flag it reports 0 under any load.
      requests_in_flight: *omni_stats
      prompt_tokens: *omni_stats
      generation_tokens: *omni_stats
      e2e_request_latency_seconds: *omni_stats
      request_failures: &omni_reasons >-
        This needs a release that has vllm_omni:requests_failed_total. On other releases, use requests_unsuccessful_total.
      requests_aborted: *omni_reasons
      time_to_first_token_seconds: &omni_stages >-
        The engine measures this for each stage, but not for the whole pipeline. The stages' histograms are on /metrics/raw.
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
      generation_tokens:
        from: vllm_omni:generation_tokens_total
        only_while: *omni_stats_on
        note: This counts the text and audio tokens of all stages.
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
      requests_in_flight: This appears after the router has routed its first request.
      num_requests_running: &router_load A router cannot tell running requests from waiting ones. Use requests_in_flight, or scrape its engines.
      num_requests_waiting: *router_load
      progress: &router_engines Only the engines behind the router report this. Scrape them too.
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
      - The gauges are updated only when the engine runs a step.
      - >-
        vLLM's metrics do not say whether it is a prefill or a decode server. Discovery reads the role from the command line; give any other
        target an engine_role.
      - If a client asks for several completions (n above 1), each counts as a request, and the prompt tokens are counted for each.
    absent:
      num_requests_running: &vllm_first_step On the V0 engine, or with --api-server-count above 1, it appears with the first request.
      num_requests_waiting: *vllm_first_step
      num_requests_waiting_by_reason: This needs vLLM 0.20 or later.
      max_running_requests: >-
        vLLM does not report its --max-num-seqs. Let the exporter discover the engine, or give that value as the target's
        max_running_requests or with --target.max-running-requests.
      max_context_tokens: The exporter reads this from /v1/models. If the engine has an --api-key, give the key in the target's http_client.
      engine_sleeping: This needs the Python front end, in a version that has vllm:engine_sleep_state.
      request_failures: vLLM counts only a few kinds of error. Use http_responses_total, and requests_finished_total with finished_reason="error".
      requests_aborted: vLLM's Python front end counts no request whose client has left.
      requests_rejected: This needs a version from September 2026 or later, which has --max-num-queued-reqs.
      http_responses: This needs vLLM 0.8.3 or later, and appears after the first response on an inference route.
      prompt_tokens_cached: This needs vLLM 0.16 or later.
      prompt_tokens_computed: This needs vLLM 0.16 or later.
      kv_cache_usage_ratio: >-
        With several API servers, some versions report one value for each process. Only one of those values is current, so none is used.
      prefix_cache_queries: &vllm_lookups >-
        Before version 0.16, vLLM repeats the lookup at every step while a request waits for KV cache. The counters are withheld once the
        lookups exceed the prompt tokens by 20%.
      prefix_cache_hits: *vllm_lookups
      replica_hosts: This is known only if discovery sees --nnodes on the engine's command line.
      time_per_output_token_seconds: This needs vLLM 0.11 or later, with its default buckets. Use inter_token_latency_seconds.
      request_prefill_kv_computed_tokens: >-
        This needs vLLM 0.13 or later. It is withheld on a decode server, which counts transferred KV cache as cached.
      kv_cache_capacity_tokens: >-
        For a hybrid or sliding-window model, or with --api-server-count above 1, this needs a vLLM that reports the label
        kv_cache_size_tokens. The Rust front end does not report the capacity at all.
      num_requests_swapped: &vllm_v0 Only vLLM's V0 engine reports this.
      host_kv_cache_usage_ratio: *vllm_v0
      prefix_cache_hit_rate: &vllm_v0_rate Only vLLM's V0 engine reports this. Divide the rates of the matching counters instead.
      spec_decode_accept_rate: *vllm_v0_rate
      kv_transfer_seconds: &vllm_nixl Only prefill and decode servers that use the NIXL connector report this.
      kv_transfer_bytes: *vllm_nixl
      kv_transfer_failures: *vllm_nixl
      lora_adapters_running: >-
        This needs --enable-lora. It is withheld while any request waits, because vLLM then lists the adapters of waiting requests too.
      lora_adapters_max: This needs --enable-lora.
      spec_decode_drafts: &needs_speculation This needs speculative decoding.
      spec_decode_draft_tokens: *needs_speculation
      spec_decode_accepted_tokens: *needs_speculation
      external_cache_queries: &vllm_connector >-
        This needs vLLM 0.11.1 or later, or LMCache. It is withheld on a decode server, which counts transferred KV cache as hits.
      external_cache_hits: *vllm_connector
      external_cache_retrieved_tokens: &needs_lmcache This needs LMCache, with the same PROMETHEUS_MULTIPROC_DIR in all processes.
      external_cache_stored_tokens: *needs_lmcache
      external_cache_evictions: *needs_lmcache
      external_cache_usage_bytes: *needs_lmcache
      external_cache_retrieve_seconds: *needs_lmcache
      external_cache_store_seconds: *needs_lmcache
    live:
      blind_while_idle: true
      advice:
        no_progress: >-
          Send the engine one short request. If that request hangs too, save the engine's log and restart it. If it succeeds, the gauges
          were only stale after an aborted request.
        slot_limited: Raise --max-num-seqs, or add a replica.
        kv_cache_limited: Raise --gpu-memory-utilization, try --kv-cache-dtype fp8, lower --max-num-seqs, or add a replica.
        queueing: Add a replica. If the engine already runs as many requests as --max-num-seqs allows, raising that limit may be enough.
        prefill_bound: Raise --max-num-batched-tokens, keep --enable-prefix-caching on, shorten the prompts, or add a replica.
    metrics:
      num_requests_running: vllm:num_requests_running
      num_requests_waiting:
        - from: api_server_load
          shards: all
          note: While the engine's metrics show no work, this counts the requests that the API server has accepted and the engine has not yet counted.
        - vllm:num_requests_waiting
      num_requests_waiting_by_reason:
        from: vllm:num_requests_waiting_by_reason
        map_labels: {waiting_reason: reason}
        unless: api_server_load
      max_context_tokens: api_max_model_len
      engine_sleeping:
        from: vllm:engine_sleep_state{sleep_state="awake"}
        subtract_from: 1
        note: Pausing the engine does not count as sleep.
      num_requests_swapped: vllm:num_requests_swapped
      # An embedding model generates nothing, and V0 leaves out a counter until it first grows.
      progress:
        - from: vllm:prompt_tokens_total
          plus: vllm:generation_tokens_total
          note: The counter does not grow during a prefill, however long that takes. KV cache usage does rise with each chunk of the prompt.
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
        note: A request that is refused because of overload also counts as a 5xx.
      request_preemptions: {from: vllm:num_preemptions_total, note: A preemption is counted when the request resumes.}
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
        note: Answers of only one token are not included.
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
          # vLLM gives each data-parallel engine the sum of all their blocks.
          labels: {shard: [ReplicaId, WorkerId], copies: [engine, pid]}
          note: Unless vLLM reports the label kv_cache_size_tokens, all data-parallel engines of a server share one series.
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
          note: Counted in blocks by vLLM before 0.9, and converted to tokens by the exporter.
      prefix_cache_hits:
        - {from: *vllm_local_hits, only_while: vllm:prefix_cache_queries_total}
        - {from: vllm:prefix_cache_hits_total, unless: vllm:prompt_tokens_by_source_total, not_while: *vllm_repeats}
        - {from: vllm:gpu_prefix_cache_hits_total, versions: ">=0.9.0", not_while: *vllm_gpu_repeats}
        - from: vllm:gpu_prefix_cache_hits_total
          versions: "<0.9.0"
          times: {label: block_size, of: vllm:cache_config_info}
          note: Counted in blocks by vLLM before 0.9, and converted to tokens by the exporter.
      # With prefix caching off the engine says -1, which the family's minimum leaves out.
      prefix_cache_hit_rate:
        from: vllm:gpu_prefix_cache_hit_rate
        note: The ratio counts blocks since the engine started. It is absent if prefix caching is off.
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
      - The gauges are updated with each batch, and when the engine is fully idle.
      - >-
        Tokens and requests are counted when a request ends. With data parallelism, load and KV cache metrics have an engine label, but
        these counters do not.
      - If a client asks for several completions (n above 1), each counts as a request, and their shared prefill counts as one more.
    absent:
      num_requests_running: >-
        This is withheld with pipeline parallelism, where SGLang counts only one micro-batch. It is also withheld on a prefill server before
        0.5.16, which always reports 0.
      request_success: SGLang does not say how a request ended. Use requests_finished_total.
      progress: This needs SGLang 0.5.7 or later, and appears after the first request.
      max_running_requests: >-
        The exporter reads this from /server_info, which needs SGLang 0.5.6 or later. If the engine has an --api-key, give the key in the
        target's http_client.
      max_context_tokens: This needs SGLang 0.5.11 or later. From 0.5.6, starting it with --context-length also works.
      engine_sleeping: SGLang does not report that it is paused or has released its memory.
      request_failures: SGLang does not say how a request ended. Use http_responses_total.
      requests_aborted: >-
        This appears after the first abort, and only if /server_info shows one tokenizer worker. With more workers, SGLang counts every
        stream as aborted.
      requests_rejected: >-
        SGLang does not count the streaming requests that it refuses. Use http_unavailable_responses_total, or the 5xx series of
        http_responses_total.
      http_unavailable_responses: This counter appears only after the first such event.
      request_queue_time_seconds: This is withheld on a decode server, where SGLang leaves out the wait for the KV cache to arrive.
      spec_decode_accept_rate: This needs speculative decoding, and SGLang 0.5.11 or later. Earlier versions count the bonus token as accepted.
      request_preemptions: This counter appears only after the first such event.
      http_responses: This needs about SGLang 0.5.9 or later, and appears after the first response on an inference route.
      time_to_first_token_seconds: This appears after the first streaming request. A prefill server never reports it.
      time_per_output_token_seconds: This needs an SGLang newer than 0.5.18. Use inter_token_latency_seconds.
      prompt_tokens_cached: This appears after the first cache hit.
      prefix_cache_queries: This is withheld on a decode server, which repeats the prefill server's counts.
      prefix_cache_hits: This appears after the first cache hit. It is withheld on a decode server, which repeats the prefill server's counts.
      prefix_cache_hit_rate: Divide the rate of prefix_cache_hits_total by the rate of prefix_cache_queries_total instead.
      request_prompt_tokens: &sglang_histograms Before version 0.5.11, this needs --collect-tokens-histogram.
      request_generation_tokens: *sglang_histograms
      host_kv_cache_usage_ratio: This needs --enable-hierarchical-cache, and SGLang 0.5.10 or later.
      external_cache_hits: This needs --hicache-storage-backend, and appears after the first cache hit.
      kv_transfer_seconds: >-
        This needs a prefill server with the NIXL backend, and SGLang 0.5.10 or later. Other backends time only the last chunk of a
        transfer.
      kv_transfer_bytes: This needs a prefill server, and SGLang 0.5.10 or later.
      kv_transfer_failures: This counter appears only after the first such event.
      lora_adapters_running: This needs --enable-lora.
      lora_adapters_max: This needs --enable-lora.
    live:
      tokens_at_end: true
      tokens_so_far: sglang:realtime_tokens_total{mode="decode"}
      # Many versions write the gauges only every 30 s once they are idle.
      gauge_delay: 30s
      blind_while_idle: true
      advice:
        no_progress: Save its log, then restart it. With --watchdog-timeout, SGLang exits by itself when a step hangs.
        slot_limited: Raise --max-running-requests, or add a replica.
        kv_cache_limited: >-
          Raise --mem-fraction-static, try --kv-cache-dtype fp8_e5m2, or add a replica. To reduce preemptions, raise
          --schedule-conservativeness.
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
        note: Aborted requests are also counted in requests_finished_total.
      http_unavailable_responses:
        from: >-
          sglang:http_responses_total{status_code="503", method=~"POST|PUT",
          endpoint=~".*/(completions|responses|messages|embeddings|classify|score|rerank|audio/.+|invocations|(vertex_)?generate|encode|chat)"}
      http_responses:
        from: >-
          sglang:http_responses_total{status_code=~"[245]..", method=~"POST|PUT",
          endpoint=~".*/(completions|responses|messages|embeddings|classify|score|rerank|audio/.+|invocations|(vertex_)?generate|encode|chat)"}
        map_labels: {status_class: status_code}
        note: A request that is refused because of overload also counts as a 5xx.
      request_preemptions:
        - sglang:num_retracted_requests_total
        - sglang:total_retracted_reqs # The engine declares this count as a gauge.
      prompt_tokens: sglang:prompt_tokens_total
      prompt_tokens_cached: sglang:cached_tokens_total
      prompt_tokens_computed: sglang:realtime_tokens_total{mode="prefill_compute"}
      generation_tokens: sglang:generation_tokens_total
      request_prompt_tokens: sglang:prompt_tokens_histogram
      request_generation_tokens: sglang:generation_tokens_histogram
      request_prefill_kv_computed_tokens: sglang:uncached_prompt_tokens_histogram
      # For a request that does not stream, SGLang stops the clock at the 50th token.
      time_to_first_token_seconds:
        from: sglang:time_to_first_token_seconds{is_streaming!="false"}
        note: From version 0.5.17, only streaming requests are included.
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
        note: Every prompt token counts as a lookup, and is counted when its request ends.
      prefix_cache_hits:
        from: sglang:cached_tokens_total{cache_source!~"storage.*"}
        not_on: decode
        note: This counts hits on the accelerator and in host memory, when the request ends. It appears after the first hit.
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
      # From 0.4.3.post3 the gauge covers one batch, and is reset during decode.
      prefix_cache_hit_rate:
        from: sglang:cache_hit_rate
        versions: "<0.4.3"
        note: The ratio covers the time since the engine started. It is served only for versions before 0.4.3.
      # A page that has spec_num_steps is from after 0.5.11, whether or not its version is known.
      spec_decode_accept_rate:
        - {from: sglang:spec_accept_rate, only_while: sglang:spec_num_steps > 0, note: &sglang_window The ratio covers only a recent period.}
        - from: sglang:spec_accept_rate
          versions: ">=0.5.11"
          unless: sglang:spec_num_steps
          only_while: sglang:spec_accept_length > 0
          note: *sglang_window

  - name: LMDeploy
    detect: ["lmdeploy:*"]
    enable: before version 0.11.0, pass --enable-metrics; from 0.11.0, do not pass --disable-metrics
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
      - The gauges are updated every 10 s.
    absent:
      max_running_requests: >-
        LMDeploy does not report its --max-batch-size. Let the exporter discover the engine, or give that value as the target's
        max_running_requests.
      num_requests_waiting: &lmdeploy_api This needs LMDeploy 0.12.1 or later. Earlier versions leave out the requests that wait in the API server.
      num_requests_waiting_by_reason: *lmdeploy_api
      request_failures: LMDeploy does not separate errors from cancelled requests. Use requests_unsuccessful_total.
      requests_unsuccessful: This needs LMDeploy 0.12.3 or later.
      time_to_first_token_seconds: &lmdeploy_clock >-
        This is withheld while requests wait in LMDeploy's API server. Its clock starts only once a request has left that queue.
      e2e_request_latency_seconds: *lmdeploy_clock
      request_queue_time_seconds: *lmdeploy_clock
      kv_cache_usage_ratio: This is withheld with prefix caching, because LMDeploy then counts blocks that could be evicted as used.
      prompt_tokens_cached: &lmdeploy_0_14 This needs LMDeploy 0.14 or later.
      prefix_cache_hits: *lmdeploy_0_14
      prefix_cache_hit_rate: *lmdeploy_0_14
      time_per_output_token_seconds: >-
        LMDeploy's metric of this name has one observation for each step, not for each request. Use inter_token_latency_seconds.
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
      prefix_cache_queries: {from: lmdeploy:prompt_tokens_total, note: Every prompt token counts as a lookup.}
      prefix_cache_hits: lmdeploy:cached_tokens_total
      prefix_cache_hit_rate: lmdeploy:prefix_cache_hit_rate
      spec_decode_drafts: lmdeploy:spec_decode_num_drafts_total
      spec_decode_draft_tokens: lmdeploy:spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: lmdeploy:spec_decode_num_accepted_tokens_total
      spec_decode_accept_rate: {from: lmdeploy:spec_decode_mean_accept_rate, note: The ratio covers the time since the engine started.}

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
      - llama.cpp does not count finished or failed requests, and has no latency histograms.
      - llama.cpp prints six significant digits, so a counter above a million grows in steps.
      - >-
        Builds before 2026-08-14 answer a scrape only after the current step has ended. If such a server hangs, the scrape times out and the
        target is down.
    absent:
      kv_cache_usage_ratio: Only in builds up to about b5440. Watch num_requests_running against max_running_requests instead.
      capacity_usage_ratio: >-
        Start it with --parallel and without --kv-unified. If you already do so and the engine is not discovered, set the target's
        max_running_requests to the value of --parallel.
      prompt_tokens: Builds before 2026-08-13 do not count cached prompt tokens. Use prompt_tokens_computed_total.
      prompt_tokens_cached: &llama_cached Only in builds from 2026-08-13.
      prefix_cache_queries: *llama_cached
      prefix_cache_hits: *llama_cached
      spec_decode_drafts: &llama_speculation Only in builds from August 2026.
      spec_decode_draft_tokens: *llama_speculation
      spec_decode_accepted_tokens: *llama_speculation
      request_success: &llama_proxy llama.cpp does not count finished requests and has no histograms. Only a proxy in front of it can measure this.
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
        slot_limited: Raise --parallel, or add a replica. The slots share the context, so raise --ctx-size together with --parallel.
        kv_cache_limited: Raise --ctx-size, or lower --parallel.
    capacity: {steps: llamacpp:n_decode_total, kv_cache_per_slot: true, shared_default_slots: 4, longest_request: llamacpp:n_tokens_max}
    metrics:
      max_running_requests: api_total_slots
      max_context_tokens: {from: api_slot_context, note: This is the context length of one slot.}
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
        note: The tokens are counted when their request ends.
      prefill_time_seconds: llamacpp:prompt_seconds_total
      decode_time_seconds: llamacpp:tokens_predicted_seconds_total
      kv_cache_usage_ratio: llamacpp:kv_cache_usage_ratio
      prefix_cache_queries:
        from: llamacpp:prompt_tokens_total
        plus: llamacpp:prompt_tokens_cached_total
        note: Every prompt token counts as a lookup.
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
      - TGI serves no metrics until its first request. Only its default backend reports the queue and the batch.
    absent:
      max_running_requests: >-
        TGI limits a batch by tokens, not by requests. If you set --max-batch-size, give that value as the target's max_running_requests.
      request_failures: This counter appears only after the first such event.
      requests_aborted: This counter appears only after the first such event.
      requests_rejected: This counter appears only after the first such event.
      time_to_first_token_seconds: TGI does not measure this. Watch request_queue_time_seconds, which is most of the time to first token under load.
      inter_token_latency_seconds: TGI times a batch's steps, but not the gaps between the tokens of a request.
      time_per_output_token_seconds: >-
        TGI's mean time per token includes prefill, so it is not used. Use request_inference_time_seconds and generation_tokens_total.
      kv_cache_usage_ratio: TGI reports how many tokens its batch has reserved, but not how many it uses.
    live:
      tokens_at_end: true
      silent_when_idle: true
      advice:
        slot_limited: Raise --max-batch-size, or add a replica.
        queueing: The batch has probably reached --max-batch-total-tokens. Have clients lower max_new_tokens, or add a replica.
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
      num_requests_running: TEI does not report the batch that it is working on. Watch num_requests_waiting.
      request_failures: This counter appears only after the first such event.
      requests_aborted: This counter appears only after the first such event.
      requests_rejected: This counter appears only after the first such event.
    live:
      silent_when_idle: true
      advice:
        queueing: Raise --max-batch-tokens, or add a replica.
    metrics:
      num_requests_waiting: {from: te_queue_size, note: &tei_inputs Each input to embed counts as one request.}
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
      - All metrics, including the load gauges and time to first token, are updated only when a request ends.
    absent:
      num_requests_running: &trtllm_stats >-
        Set enable_iter_perf_stats: true, in a release from about March 2026 or later. With pipeline parallelism, or if the engine lacks
        trtllm_num_scheduled_requests, running and waiting requests cannot be told apart. In that case use requests_in_flight.
      num_requests_waiting: *trtllm_stats
      kv_cache_usage_ratio: "Set enable_iter_perf_stats: true."
      progress: This runtime has no metric that is known to grow in the middle of a request, so there is no stall alert for it.
      inter_token_latency_seconds: TensorRT-LLM reports only each request's mean time per token. Use time_per_output_token_seconds.
      request_failures: This counter appears only after the first such event.
      requests_aborted: This counter appears only after the first such event.
      prefix_cache_hits: This appears after the first cache hit.
      http_responses: TensorRT-LLM counts only error responses. The errors other than 4xx are in request_failures_total.
      kv_transfer_seconds: &trtllm_dynamo Only Dynamo's prefill and decode workers report this.
      kv_transfer_bytes: *trtllm_dynamo
    live:
      tokens_at_end: true
      silent_when_idle: true
      advice:
        slot_limited: Raise --max_batch_size, or add a replica.
        kv_cache_limited: Raise --kv_cache_free_gpu_memory_fraction, lower --max_batch_size, or add a replica.
        prefill_bound: Raise --max_num_tokens, shorten the prompts, or add a replica.
    capacity: {withheld: "TensorRT-LLM updates its gauges only when a request ends, and an estimate from such gauges has not been tested."}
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
        note: This counts every error response other than a 4xx.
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
        note: Counted in blocks by the engine, and converted to tokens by the exporter.
      prefix_cache_hits:
        from: trtllm_kv_cache_reused_blocks_total
        times: trtllm_kv_cache_tokens_per_block
        note: Counted in blocks by the engine, and converted to tokens by the exporter.
      prefix_cache_hit_rate: {from: trtllm_kv_cache_hit_rate, note: The ratio counts blocks. The period that it covers is not known.}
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
      request_failures: The engine does not report why a request failed, so its count may include clients' mistakes. Use requests_unsuccessful_total.
      progress: This runtime has no metric that is known to grow in the middle of a request, so there is no stall alert for it.
      max_running_requests: MindIE does not report its maxBatchSize. Give that value as the target's max_running_requests.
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
    enable: early images serve their metrics at /metrics, so add that path to the target's URL
    version: [{path: /v1/version, field: release}]
    labels: {model: model_name}
    core: [num_requests_running, num_requests_waiting, generation_tokens|prompt_tokens]
    absent:
      request_failures: The engine does not report why a request failed, so its count may include clients' mistakes. Use requests_unsuccessful_total.
      progress: This runtime has no metric that is known to grow in the middle of a request, so there is no stall alert for it.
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
      - The engine's metrics do not name the model, so give the target a model_name label.
      - If a client asks for several completions (n above 1), each counts as a request.
    absent:
      num_requests_running: &mistralrs_models >-
        This is withheld if the server has several models, because each model overwrites the gauges of the others.
      num_requests_waiting: *mistralrs_models
      max_running_requests: >-
        mistral.rs reports this only after version 0.9.2. Let the exporter discover the engine, or give its --max-seqs as the target's
        max_running_requests.
      kv_cache_usage_ratio: This needs paged attention, and a server with only one model.
      request_failures: This counter appears only after the first such event.
      requests_aborted: This counter appears only after the first such event.
      prompt_tokens: &mistralrs_tokens mistral.rs counts computed prompt tokens and generated tokens together. That count is in progress_total.
      generation_tokens: *mistralrs_tokens
      prefix_cache_queries: &mistralrs_sequences mistral.rs counts sequences here, not tokens. Its counters are on /metrics/raw.
      prefix_cache_hits: *mistralrs_sequences
    live:
      advice:
        slot_limited: Raise --max-seqs, or add a replica.
    capacity: {withheld: "mistral.rs times the tokens of streaming requests only, so an estimate would miss the rest of its load."}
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
      time_to_first_token_seconds: {from: mistralrs_time_to_first_token_seconds, note: Only streaming requests are included.}
      inter_token_latency_seconds: {from: mistralrs_inter_token_latency_seconds, note: Only streaming requests are included.}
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
      num_requests_running: &xinference_load Xinference cannot see its backend's queue. Use requests_in_flight.
      num_requests_waiting: *xinference_load
      request_failures: Xinference does not separate errors from clients' mistakes or refused requests. Use requests_unsuccessful_total.
      max_running_requests: This needs a model that was launched with request_limits.
      progress: This runtime has no metric that is known to grow in the middle of a request, so there is no stall alert for it.
      e2e_request_latency_seconds: Xinference stops timing a streaming request when the stream starts, so its request duration is not used.
    live: {tokens_at_end: true}
    metrics:
      requests_in_flight: xinference:model_serve_count
      max_running_requests: xinference:model_request_limit
      requests_received: {from: xinference:model_request_total, note: "A request is counted when its response is ready, or when its stream starts."}
      requests_unsuccessful:
        from: xinference:model_request_errors_total
        note: An error is counted only if it occurs before the response is ready or the stream starts. Refused requests are included.
      # Only a refusal is counted before it is known whether the reply is a stream.
      requests_rejected: xinference:model_request_total{stream="unknown"}
      prompt_tokens: xinference:input_tokens_total_counter
      generation_tokens: xinference:output_tokens_total_counter
      time_to_first_token_seconds: {from: 'xinference:time_to_first_token_seconds{stream="true"}', note: Only streaming requests are included.}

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
      - Ollama reports nothing about its load, tokens, latency or failures, so there are no metrics or alerts for them.
    absent:
      model_memory_bytes: &ollama_unloaded No model is loaded. Ollama loads a model when the first request for it arrives.
      max_context_tokens: *ollama_unloaded
    live:
      advice:
        cpu_offload: Lower num_ctx or OLLAMA_NUM_PARALLEL, unload other models with ollama stop, or use a smaller quantization.
        cpu_only: Check in Ollama's log which GPUs it found when it started. If it found none, restart it. In a container, also pass --gpus all.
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
      - The multiprocess server, whose metrics start with lmcache_mp_, serves no metrics until it is first used.
    absent:
      external_cache_queries: &lmcache_engines The engines that use a multiprocess server count the same lookups. Read this metric from those engines.
      external_cache_hits: *lmcache_engines
      external_cache_usage_bytes: Set the same PROMETHEUS_MULTIPROC_DIR in all processes. LMCache does not report the size of a remote store.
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
          note: For storage other than a file system, the tier label is the adapter's type, such as nixl_store.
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
      - A reading can be up to 30 s old, and dcgm-exporter does not report its age.
      - With time-slicing or MPS, dcgm-exporter names only one of the pods on a GPU, unless it runs with --kubernetes-virtual-gpus.
    absent:
      gpu_sm_active_ratio: Add DCGM_FI_PROF_SM_ACTIVE to dcgm-exporter's list of fields. From version 4.9, the field is DCGM_FI_PROF_SM_UTIL_RATIO.
      gpu_memory_total_bytes: >-
        Add DCGM_FI_DEV_FB_RESERVED to dcgm-exporter's list of fields. Used and free memory alone are 1 to 3% short of the total.
      gpu_power_limit_watts: >-
        Add DCGM_FI_DEV_POWER_MGMT_LIMIT to dcgm-exporter's list of fields. From version 4.9, add
        DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS instead.
      gpu_healthy: >-
        Add DCGM_EXP_GPU_HEALTH_STATUS to dcgm-exporter's list of fields. Without that field, this metric appears only after a failed row
        remapping or Xid 79.
      gpu_throttled: Add DCGM_FI_DEV_CLOCK_THROTTLE_REASONS to dcgm-exporter's list of fields.
      gpu_ecc_uncorrected_errors: Add DCGM_FI_DEV_ECC_DBE_VOL_TOTAL to dcgm-exporter's list of fields.
      gpu_last_xid: Some releases of dcgm-exporter report this only after the first Xid error.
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
      - nvidia_gpu_exporter lists the processes on a GPU only if it runs with --collect.compute-apps.
    absent:
      gpu_energy_joules: Only the NVML backend of nvidia_gpu_exporter reports this.
      gpu_last_xid: Only the NVML backend of nvidia_gpu_exporter reports this, and only after the first Xid error.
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
      - nvidia-smi reports no MIG slices, and no utilisation while MIG is on.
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
      - A reading can be up to 15 s old.
      - >-
        The labels gpu_uuid, product_name and kfd_process_id are off by default. Without product_name, the GPU's model is often shown as a
        part number.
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
      - Utilisation and power can be up to 5 s old, and memory up to 60 s old.
    absent:
      gpu_power_watts: This is withheld for a 310P, because each of its chips reports the power of the whole card.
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
      gpu_power_watts: This needs a GPUStack newer than v2.2.3.
      gpu_power_limit_watts: GPUStack reports only the default power limit, not the limit that is in force.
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
