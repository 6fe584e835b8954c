# The unified schema, and everything the exporter knows about each runtime.
# docs/mappings.md describes the format. For each family the first rule that is present wins.
version: 1

# Where the metrics of an unknown runtime are looked for, after any state route.
# TensorRT-LLM's path is first because reading its /metrics consumes the engine's iteration records.
search_paths: [/prometheus/metrics, /metrics, /v1/metrics]

metrics:
  # Load
  num_requests_running: {type: gauge, minimum: 0, help: Requests that the engine is working on.}
  num_requests_waiting: {type: gauge, minimum: 0, help: Requests in the queue.}
  num_requests_swapped: {type: gauge, minimum: 0, help: Requests whose KV cache was moved to host memory.}
  max_running_requests: {type: gauge, minimum: 0, help: The most requests that the engine runs at once.}
  progress: {type: counter, help: "Grows whenever the engine does work, even in the middle of a request. It has no unit."}

  # Requests
  requests_received: {type: counter, help: Requests that reached the engine.}
  requests_finished: {type: counter, labels: [finished_reason], help: "Requests that ended, for any reason."}
  request_success: {type: counter, labels: [finished_reason], help: Requests that ended well. Aborts are left out.}
  request_failures: {type: counter, help: Requests that ended in an error. Aborts are left out.}
  requests_aborted: {type: counter, help: Requests that the client gave up.}
  request_preemptions: {type: counter, help: Times a running request was put back to free KV cache.}

  # Tokens
  prompt_tokens: {type: counter, help: "Prompt tokens, cached ones included."}
  prompt_tokens_cached: {type: counter, help: Prompt tokens served from a cache.}
  generation_tokens: {type: counter, help: Generated tokens.}
  request_prompt_tokens: {type: histogram, help: Prompt tokens of a request.}
  request_generation_tokens: {type: histogram, help: Generated tokens of a request.}
  request_prefill_kv_computed_tokens: {type: histogram, help: Prompt tokens of a request that no cache held.}
  request_params_n: {type: histogram, help: Completions that a request asked for.}
  request_params_max_tokens: {type: histogram, help: The max_tokens of a request.}

  # Latency. The buckets are for --metrics.align-buckets, and hold the current bounds of vLLM and SGLang.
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

# In the order of detection. Triton and Dynamo are first because they also carry their inner engine's names.
runtimes:
  - name: Triton
    detect: [nv_inference_*]
    enable: scrape port 8002, and do not pass --allow-metrics=false
    version: [{path: /v2, field: version}]
    labels: {model: model, shard: [namespace, version]}
    metrics:
      num_requests_running: nv_trt_llm_request_metrics{request_type="active"}
      num_requests_waiting:
        - nv_trt_llm_request_metrics{request_type="waiting"}
        - from: nv_inference_pending_request_count
          note: Triton's own queue only. An LLM backend keeps another one.
      max_running_requests: nv_trt_llm_request_metrics{request_type="max"}
      request_success: nv_inference_request_success
      request_failures: nv_inference_request_failure{reason!="CANCELED"}
      requests_aborted: nv_inference_request_failure{reason="CANCELED"}
      prompt_tokens:
        - vllm:prompt_tokens_total
        - {from: nv_llm_input_token_len_sum, note: &token_len Whether the TRT-LLM backend observes each request or each streamed chunk is not confirmed.}
      generation_tokens:
        - vllm:generation_tokens_total
        - {from: nv_llm_output_token_len_sum, note: *token_len}
      request_prompt_tokens:
        - vllm:request_prompt_tokens
        - {from: nv_llm_input_token_len, note: *token_len}
      request_generation_tokens:
        - vllm:request_generation_tokens
        - {from: nv_llm_output_token_len, note: *token_len}
      request_params_n: vllm:request_params_n
      time_to_first_token_seconds:
        - vllm:time_to_first_token_seconds
        - from: nv_inference_first_response_histogram_ms
          scale: 0.001
          note: Time to the first response, which is the first token only when streaming.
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
    metrics:
      num_requests_running:
        - from: dynamo_frontend_inflight_requests
          minus: dynamo_frontend_queued_requests
          note: &dynamo_running Requests in flight that have had a first token, so those in prefill count as waiting.
        - {from: dynamo_frontend_active_requests, minus: dynamo_frontend_queued_requests, note: *dynamo_running}
      num_requests_waiting:
        from: dynamo_frontend_queued_requests
        note: Requests with no first token yet, so it includes those in prefill.
      requests_received: dynamo_frontend_requests_started_total
      request_success: dynamo_frontend_requests_total{status="success"}
      request_failures: dynamo_frontend_requests_total{status="error",error_type!="cancelled"}
      requests_aborted: dynamo_frontend_requests_total{error_type="cancelled"}
      prompt_tokens: dynamo_frontend_input_sequence_tokens_sum
      prompt_tokens_cached: dynamo_frontend_cached_tokens_sum
      generation_tokens: [dynamo_frontend_output_tokens_total, dynamo_frontend_output_sequence_tokens_sum]
      request_prompt_tokens: dynamo_frontend_input_sequence_tokens
      request_generation_tokens: dynamo_frontend_output_sequence_tokens
      time_to_first_token_seconds: dynamo_frontend_time_to_first_token_seconds
      inter_token_latency_seconds: dynamo_frontend_inter_token_latency_seconds
      e2e_request_latency_seconds: dynamo_frontend_request_duration_seconds

  # The V0 and V1 engines have different names, and the version does not say which one runs.
  - name: vLLM
    detect: ["vllm:*"]
    prefixes: [ray_]
    enable: do not pass --disable-log-stats
    version: [{path: /version, field: version}]
    labels: {model: model_name, shard: [ReplicaId, engine], role: dynamo_component, copies: [pid]}
    metrics:
      num_requests_running: vllm:num_requests_running
      num_requests_waiting: vllm:num_requests_waiting
      num_requests_swapped: vllm:num_requests_swapped
      # An embedding model generates nothing, and V0 leaves out a counter until it first grows.
      progress:
        - {from: vllm:prompt_tokens_total, plus: vllm:generation_tokens_total}
        - vllm:prompt_tokens_total
      requests_finished: vllm:request_success_total
      request_success: vllm:request_success_total{finished_reason!~"abort|error"}
      request_failures: vllm:request_success_total{finished_reason="error"}
      requests_aborted:
        from: vllm:request_success_total{finished_reason="abort"}
        note: Too low on recent versions, which do not count a client that leaves.
      request_preemptions: vllm:num_preemptions_total
      prompt_tokens: vllm:prompt_tokens_total
      prompt_tokens_cached: vllm:prompt_tokens_cached_total
      generation_tokens: vllm:generation_tokens_total
      request_prompt_tokens: vllm:request_prompt_tokens
      request_generation_tokens: vllm:request_generation_tokens
      request_prefill_kv_computed_tokens: vllm:request_prefill_kv_computed_tokens
      request_params_n: vllm:request_params_n
      request_params_max_tokens: vllm:request_params_max_tokens
      time_to_first_token_seconds: vllm:time_to_first_token_seconds
      # The older name also has one observation for each step.
      inter_token_latency_seconds: [vllm:inter_token_latency_seconds, vllm:time_per_output_token_seconds]
      time_per_output_token_seconds: vllm:request_time_per_output_token_seconds
      e2e_request_latency_seconds: vllm:e2e_request_latency_seconds
      request_queue_time_seconds: vllm:request_queue_time_seconds
      request_inference_time_seconds: vllm:request_inference_time_seconds
      request_prefill_time_seconds: vllm:request_prefill_time_seconds
      request_decode_time_seconds: vllm:request_decode_time_seconds
      kv_cache_usage_ratio: [vllm:kv_cache_usage_perc, vllm:gpu_cache_usage_perc]
      host_kv_cache_usage_ratio: vllm:cpu_cache_usage_perc
      kv_cache_capacity_tokens:
        - from: {label: kv_cache_size_tokens, of: vllm:cache_config_info}
        # Blocks times their size is far from the capacity of a hybrid or sliding-window model.
        - from: {label: num_gpu_blocks, of: 'vllm:cache_config_info{mamba_block_size=~"|None",sliding_window=~"|None"}'}
          times: {label: block_size, of: vllm:cache_config_info}
          labels: {shard: [ReplicaId], copies: [engine, pid]}
          note: One series for the whole server, because vLLM gives each data-parallel engine the sum of all their blocks.
      prefix_cache_queries:
        - vllm:prefix_cache_queries_total
        - {from: vllm:gpu_prefix_cache_queries_total, versions: ">=0.9.0"}
        - from: vllm:gpu_prefix_cache_queries_total
          versions: "<0.9.0"
          times: {label: block_size, of: vllm:cache_config_info}
          note: Counted in blocks by the engine.
      prefix_cache_hits:
        - vllm:prefix_cache_hits_total
        - {from: vllm:gpu_prefix_cache_hits_total, versions: ">=0.9.0"}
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
      external_cache_queries: vllm:external_prefix_cache_queries_total
      external_cache_hits: vllm:external_prefix_cache_hits_total

  - name: SGLang
    detect: ["sglang:*"]
    enable: start it with --enable-metrics
    version: [{path: /server_info, field: version}, {path: /get_server_info, field: version}]
    labels:
      model: model_name
      # worker_addr is on the model gateway's merged page.
      shard: [worker_addr, dp_rank]
      role: [engine_type, dynamo_component]
      copies: [tp_rank, pp_rank, moe_ep_rank, pid]
    metrics:
      # With priority scheduling, the series without a priority is the total.
      num_requests_running: sglang:num_running_reqs{priority=""}
      num_requests_waiting: sglang:num_queue_reqs{priority=""}
      # The token counters move only when a request ends.
      progress: sglang:realtime_tokens_total
      request_success:
        from: sglang:num_requests_total
        note: Every finished request, because SGLang does not say how one ended.
      requests_aborted:
        from: sglang:num_aborted_requests_total
        note: Counts abort calls. Do not subtract it from request_success.
      request_preemptions:
        - sglang:num_retracted_requests_total
        - {from: sglang:total_retracted_reqs, note: A cumulative gauge in the engine.}
      prompt_tokens: sglang:prompt_tokens_total
      prompt_tokens_cached: sglang:cached_tokens_total
      generation_tokens: sglang:generation_tokens_total
      request_prompt_tokens: sglang:prompt_tokens_histogram
      request_generation_tokens: sglang:generation_tokens_histogram
      request_prefill_kv_computed_tokens: sglang:uncached_prompt_tokens_histogram
      time_to_first_token_seconds: sglang:time_to_first_token_seconds
      inter_token_latency_seconds: sglang:inter_token_latency_seconds
      e2e_request_latency_seconds: sglang:e2e_request_latency_seconds
      request_queue_time_seconds: [sglang:queue_time_seconds, sglang:queue_time_s]
      kv_cache_usage_ratio: sglang:token_usage
      host_kv_cache_usage_ratio: {from: sglang:hicache_host_used_tokens, divided_by: sglang:hicache_host_total_tokens}
      kv_cache_capacity_tokens: sglang:max_total_num_tokens
      prefix_cache_queries:
        from: sglang:prompt_tokens_total
        note: Every prompt token counts as looked up, when its request ends.
      prefix_cache_hits:
        from: sglang:cached_tokens_total
        note: Hits in every cache tier, counted when the request ends. Absent until the first hit.
      prefix_cache_hit_rate:
        from: sglang:cache_hit_rate
        versions: "<0.4.3"
        note: Since the start. From 0.4.3.post3 the gauge covers one batch and is reset during decode, so 0.4.3 and later are left out.
      spec_decode_accept_rate:
        from: sglang:spec_accept_rate
        note: A recent window, and 0 when speculation is off. Before 0.5.11 it counts the bonus token and reads higher.

  - name: LMDeploy
    detect: ["lmdeploy:*"]
    enable: pass --enable-metrics before 0.11.0, and not --disable-metrics after
    labels: {model: model_name, shard: [engine], copies: [pid]}
    metrics:
      num_requests_running: lmdeploy:num_requests_running
      num_requests_waiting: lmdeploy:num_requests_waiting
      progress:
        from: lmdeploy:prompt_tokens_total
        plus: lmdeploy:generation_tokens_total
        note: That these counters grow in the middle of a request has not been seen on a live server.
      # The engine lists every other reason too, but never counts them.
      requests_finished: &lmdeploy_finished
        from: lmdeploy:request_success_total{finished_reason="ResponseType.FINISH"}
        map_labels: {finished_reason: {ResponseType.FINISH: stop}}
        note: The reason stop includes requests that reached their length limit.
      request_success: *lmdeploy_finished
      request_failures:
        from: lmdeploy:num_requests_failed
        note: Unlike other runtimes' it includes cancelled and aborted requests.
      prompt_tokens: lmdeploy:prompt_tokens_total
      prompt_tokens_cached: lmdeploy:cached_tokens_total
      generation_tokens: lmdeploy:generation_tokens_total
      request_prompt_tokens: lmdeploy:request_prompt_tokens
      request_generation_tokens: lmdeploy:request_generation_tokens
      time_to_first_token_seconds: lmdeploy:time_to_first_token_seconds
      # The second name also has one observation for each step.
      inter_token_latency_seconds: [lmdeploy:iter_token_latency, lmdeploy:time_per_output_token_seconds]
      e2e_request_latency_seconds: lmdeploy:e2e_request_latency_seconds
      request_queue_time_seconds: lmdeploy:request_queue_time_seconds
      request_inference_time_seconds: lmdeploy:request_inference_time_seconds
      request_prefill_time_seconds: lmdeploy:request_prefill_time_seconds
      request_decode_time_seconds: lmdeploy:request_decode_time_seconds
      kv_cache_usage_ratio:
        from: lmdeploy:gpu_cache_usage_perc
        note: Cached blocks that could be evicted may count as used.
      prefix_cache_hit_rate: lmdeploy:prefix_cache_hit_rate
      spec_decode_drafts: lmdeploy:spec_decode_num_drafts_total
      spec_decode_draft_tokens: lmdeploy:spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: lmdeploy:spec_decode_num_accepted_tokens_total
      spec_decode_accept_rate: {from: lmdeploy:spec_decode_mean_accept_rate, note: The window is not known.}

  - name: llama.cpp
    detect: ["llamacpp:*"]
    enable: start it with --metrics, and give a router's URL as /metrics?model=NAME
    # Asking for /metrics wakes a sleeping server, and makes a router load the model.
    state: {path: /props, sleeping: is_sleeping, query: autoload=false, unloaded: model is not loaded}
    version: [{path: /props, field: build_info}]
    metrics:
      num_requests_running: llamacpp:requests_processing
      num_requests_waiting: llamacpp:requests_deferred
      # The token counters move only when a request ends.
      progress: llamacpp:n_decode_total
      prompt_tokens:
        - {from: llamacpp:prompt_tokens_total, plus: llamacpp:prompt_tokens_cached_total}
        - {from: llamacpp:prompt_tokens_total, note: "Leaves out cached tokens, which this build does not report."}
      prompt_tokens_cached: llamacpp:prompt_tokens_cached_total
      generation_tokens: llamacpp:tokens_predicted_total
      kv_cache_usage_ratio:
        from: llamacpp:kv_cache_usage_ratio
        note: Only in builds up to about b5440.
      spec_decode_drafts: llamacpp:spec_decode_num_drafts_total
      spec_decode_draft_tokens: llamacpp:spec_decode_num_draft_tokens_total
      spec_decode_accepted_tokens: llamacpp:spec_decode_num_accepted_tokens_total

  - name: TGI
    detect: [tgi_*]
    version: [{path: /info, field: version, model: model_id}]
    metrics:
      num_requests_running: tgi_batch_current_size
      num_requests_waiting: tgi_queue_size
      progress: tgi_batch_inference_count
      requests_received: tgi_request_count
      request_success: tgi_request_success
      request_failures: tgi_request_failure{err!="dropped"}
      requests_aborted: tgi_request_failure{err="dropped"}
      prompt_tokens: tgi_request_input_length_sum
      generation_tokens: tgi_request_generated_tokens_sum
      request_prompt_tokens: tgi_request_input_length
      request_generation_tokens: tgi_request_generated_tokens
      request_params_max_tokens: tgi_request_max_new_tokens
      time_per_output_token_seconds:
        from: tgi_request_mean_time_per_token_duration
        note: Inference time over tokens, so it includes prefill.
      e2e_request_latency_seconds: tgi_request_duration
      request_queue_time_seconds: tgi_request_queue_duration
      request_inference_time_seconds: tgi_request_inference_duration

  - name: TEI
    detect: [te_*]
    enable: the gRPC build serves its metrics on port 9000
    version: [{path: /info, field: version, model: model_id}]
    metrics:
      num_requests_waiting: {from: te_queue_size, note: "Counts inputs, and one request can hold many."}
      requests_received: te_request_count
      request_success: te_request_success
      request_failures: te_request_failure{err!="dropped"}
      requests_aborted: te_request_failure{err="dropped"}
      prompt_tokens: te_request_input_length_sum
      request_prompt_tokens: {from: te_request_input_length, note: "One observation for each input, and one request can hold many."}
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
    metrics:
      num_requests_running: trtllm_num_requests_running
      num_requests_waiting: trtllm_num_requests_waiting
      max_running_requests: trtllm_max_num_active_requests
      requests_finished: [trtllm_request_success_total, request_success_total]
      request_success:
        - trtllm_request_success_total{finished_reason=~"stop|length"}
        - request_success_total{finished_reason=~"stop|length"}
      request_failures: trtllm_request_error_total
      prompt_tokens: trtllm_prompt_tokens_total
      prompt_tokens_cached: trtllm_prompt_cached_tokens_total
      generation_tokens:
        from: trtllm_generation_tokens_total
        note: Leaves out requests for more than one completion.
      time_to_first_token_seconds: [trtllm_time_to_first_token_seconds, time_to_first_token_seconds]
      time_per_output_token_seconds: [trtllm_time_per_output_token_seconds, time_per_output_token_seconds]
      e2e_request_latency_seconds: [trtllm_e2e_request_latency_seconds, e2e_request_latency_seconds]
      request_queue_time_seconds: [trtllm_request_queue_time_seconds, request_queue_time_seconds]
      request_inference_time_seconds: trtllm_request_inference_time_seconds
      request_prefill_time_seconds: trtllm_request_prefill_time_seconds
      request_decode_time_seconds: trtllm_request_decode_time_seconds
      kv_cache_usage_ratio: trtllm_kv_cache_utilization
      host_kv_cache_usage_ratio: trtllm_kv_cache_host_utilization
      kv_cache_capacity_tokens: {from: trtllm_kv_cache_max_blocks, times: trtllm_kv_cache_tokens_per_block}
      prefix_cache_queries:
        from: trtllm_kv_cache_reused_blocks_total
        plus: trtllm_kv_cache_missed_blocks_total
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
    metrics:
      num_requests_running: num_requests_running
      num_requests_waiting: num_requests_waiting
      num_requests_swapped: num_requests_swapped
      requests_received: request_received_total
      request_success: request_success_total
      request_failures: request_failed_total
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
    metrics:
      num_requests_running: num_requests_running
      num_requests_waiting: num_requests_waiting
      max_running_requests: num_request_max
      requests_finished: request_finish_total
      request_success: request_success_total
      request_failures: request_failure_total
      prompt_tokens: prompt_tokens_total
      generation_tokens: generation_tokens_total
      request_prompt_tokens: request_prompt_tokens
      request_generation_tokens: request_generation_tokens
      time_to_first_token_seconds: time_to_first_token_seconds
      # Despite its name it has one observation for each token.
      inter_token_latency_seconds: time_per_output_token_seconds
      e2e_request_latency_seconds: e2e_request_latency_seconds
      kv_cache_usage_ratio: gpu_cache_usage_perc

  # Add-ons. Their rules follow those of whichever runtime they are found beside.
  - name: LMCache
    addon: true
    detect: ["lmcache:*"]
    detect_fallback: ["lmcache:*"]
    # Its model_name is the model's path. Every tensor-parallel worker sees the same tokens.
    labels: {model: served_model_name, copies: [worker_id, pid]}
    metrics:
      external_cache_queries: lmcache:num_lookup_tokens_total
      external_cache_hits: lmcache:num_lookup_hits_total
      external_cache_retrieved_tokens: lmcache:num_hit_tokens_total
      external_cache_stored_tokens: lmcache:num_stored_tokens_total
      external_cache_evictions: lmcache:local_cpu_evict_keys_count_total
      # Each worker holds its own slice of the KV cache, so bytes add up.
      external_cache_usage_bytes:
        - {from: lmcache:local_cache_usage, set_labels: {tier: cpu}, labels: {copies: [pid]}}
        - {from: lmcache:local_storage_usage, set_labels: {tier: disk}, labels: {copies: [pid]}}
        - {from: lmcache:remote_cache_usage, set_labels: {tier: remote}, labels: {copies: [pid]}}
      external_cache_retrieve_seconds: lmcache:time_to_retrieve
      external_cache_store_seconds: lmcache:time_to_store

  - name: Dynamo worker
    addon: true
    detect: [dynamo_component_*]
    labels: {shard: [dp_rank], role: dynamo_component}
    metrics:
      kv_cache_usage_ratio: [dynamo_component_gpu_cache_usage_percent, dynamo_component_kvstats_gpu_cache_usage_percent]
