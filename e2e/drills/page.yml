# Situations that must wake someone. README.md describes the keys.

- situation: Most requests end in errors
  every_runtime: true
  servers: [{at: {0: {requests: 20, errors: 40}}}]
  fires: InferenceModelFailing
  within: 7
  also: [InferenceEngineFailing]
  cannot: [llama.cpp, LMDeploy, MindIE, NIM, Triton, Xinference]

- situation: Most requests fail only as 5xx replies
  servers: [{at: {0: {requests: 20, server_errors: 40}}}]
  fires: InferenceModelFailing
  within: 7

- situation: The same, while every fourth scrape times out
  servers: [{at: {0: {requests: 20, server_errors: 40}, 3: {state: busy, requests: 20, server_errors: 40}}, repeat: 4}]
  fires: InferenceModelFailing
  within: 7

- situation: Every request fails, at one a minute
  servers: [{at: {-20: {running: 0, requests: 1}, 0: {running: 0, requests: 0, server_errors: 1}}}]
  fires: InferenceModelFailing
  within: 6
  also: [InferenceEngineFailing]

- situation: Most requests fail on a prefill server, whose totals are forwarded
  servers: [{labels: {engine_role: prefill}, at: {0: {requests: 20, server_errors: 40}}}, {name: decode, labels: {engine_role: decode}}]
  fires: InferenceModelFailing
  within: 7

- situation: Production fails while a busier namesake is healthy
  servers:
    - {name: prod, labels: {namespace: prod}, at: {0: {requests: 0, server_errors: 60}}}
    - {name: test, labels: {namespace: test}, at: {-20: {requests: 6000}}}
  fires: InferenceModelFailing
  within: 7

- situation: A model is in a crash loop, and up a sixth of the time
  every_runtime: true
  servers: [{at: {0: down, 5: serving}, repeat: 6}]
  history: 20
  fires: InferenceModelCrashLooping
  within: 12
  also: [InferenceTargetFlapping, InferenceEngineRestarting]

- situation: The same, where a crashed engine leaves discovery
  servers: [{at: {0: gone, 5: serving}, repeat: 6}]
  history: 20
  fires: InferenceModelCrashLooping
  within: 12
  also: [InferenceTargetFlapping]

- situation: A crash loop beside a replica whose node is dead
  servers: [{at: {0: serving, 15: down, 20: serving, 21: down, 26: serving, 27: down, 32: serving}}, {name: second, at: {0: busy}}]
  fires: InferenceModelCrashLooping
  within: 27
  also: [InferenceTargetFlapping, InferenceTargetDown]

- situation: A model's only engine dies
  servers: [{unlisted: true, at: {0: down}}]
  flags: ['--target=${engine}']
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: The same, and it has never answered
  servers: [{unlisted: true, at: {-20: down}}]
  flags: ['--target=${engine}']
  exporter: {-20: gone, 0: up}
  history: 1
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]
  through: {processes: {fires: InferenceEngineSkipped, within: 25}}

- situation: An engine that tells nothing of its load dies
  servers: [{runtime: special/Ollama, at: {0: down}}, {name: other}]
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: The same, beside an engine whose metrics are off
  servers: [{runtime: special/Ollama, at: {0: down}}, {name: other, runtime: llama.cpp, at: {-20: {status: 501}}}]
  history: 3
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown, InferenceMetricsUnreadable]

- situation: A model that has been idle dies
  every_runtime: true
  servers: [{at: {-3: idle, 0: down}}]
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: An engine answers 503
  servers: [{at: {0: {status: 503}}}]
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: An engine whose metrics were always off dies
  servers: [{runtime: llama.cpp, at: {-20: {status: 501}, 0: down}}, {name: other}]
  history: 3
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: A model dies beside a healthy one, and its target has no `model_name`
  every_runtime: true
  servers: [{at: {0: down}}, {name: other, model: other}]
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]
  cannot: [mistral.rs]

- situation: A model's last replica is evicted while serving
  every_runtime: true
  servers: [{at: {0: gone}}]
  fires: InferenceModelDown
  within: 10
  through: {processes: &dead {fires: InferenceModelDown, within: 10, also: [InferenceTargetDown]}}

- situation: The same, and its replacement never comes up
  servers:
    - {name: old, sidecar: true, at: {0: gone}}
    - {name: new, sidecar: true, at: {-20: gone, 4: down}}
  fires: InferenceModelDown
  within: 10

- situation: A prefill server is evicted while serving
  servers: [{name: prefill, runtime: SGLang, role: prefill, at: {0: gone}}, {name: decode, runtime: SGLang, role: decode}]
  fires: InferenceModelDown
  within: 10
  through: {processes: *dead}

- situation: The node and exporter of a last replica die, while other nodes live
  servers: [{}, {name: other, model: other, sidecar: true}]
  exporter: {0: down, 6: gone}
  fires: InferenceModelDown
  within: 10

- situation: The only exporter dies
  servers: [{at: {-20: idle}}]
  exporter: {0: down}
  fires: InferenceExporterAbsent
  within: 10
  also: [InferenceExporterDown]

- situation: Production is down, and a namesake in another namespace is up
  servers:
    - {name: prod, labels: {model_name: chat, namespace: prod}, at: {0: down}}
    - {name: test, labels: {model_name: chat, namespace: test}}
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: The same, in another cluster
  servers:
    - {name: prod, labels: {cluster_name: prod}, at: {0: down}}
    - {name: test, labels: {cluster_name: test}}
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: The decode server dies, and the prefill server lives
  servers:
    - {name: prefill, runtime: SGLang, role: prefill, labels: {model_name: chat}}
    - {name: decode, runtime: SGLang, role: decode, labels: {model_name: chat}, at: {0: down}}
  fires: InferenceModelDown
  within: 10
  also: [InferenceTargetDown]

- situation: An engine hangs while it generates tokens
  every_runtime: true
  servers: [{at: {0: hung}}]
  fires: InferenceEngineStalled
  within: 7
  cannot: [MindIE, NIM, TEI, TensorRT-LLM, Triton, vLLM-Omni, Xinference]

- situation: The same, on one shard of two
  servers: [{shards: 2, at: {0: {state: hung, shard: 1}}}]
  fires: InferenceEngineStalled
  within: 7

- situation: The same, while every fourth scrape times out
  servers: [{at: {0: hung, 3: {state: busy, running: 0, requests: 0}}, repeat: 4}]
  fires: InferenceEngineStalled
  within: 7

- situation: A hang from idle, with `--enable-server-load-tracking`
  servers: [{at: {-5: idle, 0: &hung_from_idle {state: hung, running: 0, kv: 0, values: {unscheduled: 3}}}}]
  fires: InferenceEngineStalled
  within: 5

- situation: The same, with two shards
  servers: [{shards: 2, at: {-5: idle, 0: *hung_from_idle}}]
  fires: InferenceEngineStalled
  within: 5

- situation: The same, with two API servers and the very first request
  servers:
    - at: {-20: {state: idle, values: {no_gauges: 1}}, 0: {state: hung, kv: 0, values: {no_gauges: 1}}}
  fires: InferenceEngineStalled
  within: 5

- situation: An engine hangs with every request in its queue
  every_runtime: true
  servers: [{at: {0: {state: hung, running: 0, waiting: 30}}}]
  fires: InferenceEngineStalled
  within: 7
  cannot: [MindIE, NIM, TensorRT-LLM, Triton, vLLM-Omni, Xinference]

- situation: A hang in the grammar queue
  servers: [{runtime: SGLang, at: {0: {state: hung, running: 0, values: {grammar_queue: 30}}}}]
  fires: InferenceEngineStalled
  within: 7

- situation: A hang in a prefill server's bootstrap queue
  servers: [{runtime: SGLang, role: prefill, at: {0: {state: hung, values: {bootstrap_queue: 90}}}}]
  fires: InferenceEngineStalled
  within: 7

- situation: A hang in a decode server's transfer queues, while its KV cache churns
  servers:
    - {name: prefill, runtime: SGLang, role: prefill}
    - name: decode
      runtime: SGLang
      role: decode
      at: {0: {state: hung, running: 0, kv: 0.1, values: {prealloc_queue: 9}}, 2: {state: hung, running: 0, kv: 0.4, values: {transfer_queue: 6}}}
      repeat: 4
  fires: InferenceEngineStalled
  within: 7

- situation: First tokens take 15 s, and the model has no objective
  every_runtime: true
  servers: [{at: {0: {first_token: 15}}}]
  history: 60
  fires: InferenceLatencySLOFastBurn
  within: 10
  cannot: [llama.cpp, TEI, TGI, vLLM-Omni]

- situation: First tokens take 3 s, against an objective of 1 s
  servers: [{at: {0: {first_token: 3}}}]
  config: 'objectives: [{model: "ch*", time_to_first_token: 1s}]'
  history: 60
  fires: InferenceLatencySLOFastBurn
  within: 10

- situation: First tokens take 2.2 s, against an objective of 1.2 s that is no bucket bound
  servers: [{at: {0: {first_token: 2.2}}}]
  config: 'objectives: [{model: chat, time_to_first_token: 1200ms}]'
  history: 60
  fires: InferenceLatencySLOFastBurn
  within: 14
  also: [InferenceLatencySLOUndecided]
  values: {'round(model:inference_slo_misses:ratio_rate5m, 0.01) * 100': 77}

- situation: Tokens come 300 ms apart, against an objective of 100 ms
  every_runtime: true
  servers: [{at: {0: {running: 40, token_gap: 0.3}}}]
  config: 'objectives: [{model: "*", inter_token_latency: 100ms}]'
  history: 60
  fires: InferenceLatencySLOFastBurn
  within: 10
  also: [InferenceLatencySLOUnmeasurable]
  cannot: [llama.cpp, TEI, TensorRT-LLM, TGI, vLLM-Omni, Xinference]

- situation: The same, while no request streams
  servers: [{runtime: SGLang, at: {-60: {values: {no_streams: 1}}, 0: {running: 40, token_gap: 0.3, values: {no_streams: 1}}}}]
  config: 'objectives: [{model: "*", inter_token_latency: 100ms}]'
  history: 60
  fires: InferenceLatencySLOFastBurn
  within: 10
