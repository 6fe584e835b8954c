# Uses every key of format version 1, and must open in every later release.
version: 1
search_paths: [/metrics]
metrics:
  computed: {type: gauge, help: A test., labels: [tier], combine: sum, minimum: 0}
  time_to_first_token_seconds: {buckets: [0.3]}
runtimes:
  - name: Acme
    detect: [acme_*]
    detect_fallback: ['up{job="acme"}']
    addon: false
    path: /stats
    enable: pass --stats
    state: {path: /state, sleeping: engine.asleep, query: wake=no, unloaded: not loaded}
    version: [{path: /about, field: build.version, model: model}]
    prefixes: [host_]
    unnamed_model: none
    labels: {model: model, shard: [gpu], role: phase, copies: [rank]}
    metrics:
      computed: {from: acme_a, scale: 10, plus: acme_b, minus: acme_c, times: acme_d, divided_by: acme_e, note: A test.}
      kv_cache_usage_ratio: {from: acme_used, divided_by: acme_size}
      requests_finished_total: {from: acme_done, map_labels: {finished_reason: why}}
      request_success: {from: acme_ok, map_labels: {finished_reason: {eos: stop}}}
      requests_received: acme_latency_count
      external_cache_usage_bytes:
        - {from: {label: bytes, of: acme_info}, versions: ">=2", set_labels: {tier: cpu}, labels: {fixed_role: decode}}
  - name: vllm
    metrics:
      num_requests_waiting: vllm:queue
      num_requests_swapped: []
