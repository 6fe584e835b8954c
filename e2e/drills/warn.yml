# Situations that may raise a warning, and must not page. README.md describes the keys.

- situation: An engine restarts every 5 minutes, between two scrapes
  every_runtime: true
  servers: [{at: {0: {restart: true}, 1: serving}, repeat: 5}]
  fires: InferenceEngineRestarting
  within: 10

- situation: One replica of two dies, and its target has no `model_name`
  every_runtime: true
  servers: [{at: {0: down}}, {name: second}]
  fires: InferenceTargetDown
  within: 10

- situation: One Ollama of two dies, and the other has no model loaded
  servers: [{runtime: special/Ollama, at: {0: down}}, {name: second, runtime: special/Ollama, at: {-20: idle}}]
  fires: InferenceTargetDown
  within: 10

- situation: One router of two dies
  servers: [{runtime: special/production-stack, at: {0: down}}, {name: second, runtime: special/production-stack}]
  fires: InferenceTargetDown
  within: 10

- situation: One replica of two is in a crash loop
  servers: [{at: {0: down, 5: serving}, repeat: 6}, {name: second}]
  history: 20
  fires: InferenceTargetFlapping
  within: 12
  also: [InferenceEngineRestarting]

- situation: A new replica never comes up, and the old one serves on
  servers:
    - {name: old, sidecar: true, runtime: SGLang, role: decode, labels: {model_name: chat}}
    - {name: new, sidecar: true, runtime: SGLang, labels: {model_name: chat}, at: {-20: gone, 0: down}}
    - {name: unnamed, sidecar: true, runtime: SGLang, at: {-20: gone, 0: down}}
  fires: InferenceTargetDown
  within: 10
  through: {processes: {fires: InferenceEngineSkipped, within: 25}}

- situation: A working engine answers few scrapes in time
  servers: [{runtime: llama.cpp, at: {0: busy, 5: serving}, repeat: 6}]
  history: 20
  fires: InferenceTargetFlapping
  within: 12

- situation: One slow restart, and then two scrapes time out
  servers: [{at: {0: down, 9: serving, 10: busy, 11: serving, 12: busy, 13: serving}}]
  history: 20
  minutes: 18
  also: [InferenceTargetFlapping]

- situation: A serving engine's metrics route answers 500
  every_runtime: true
  servers: [{at: {0: {status: 500}}}]
  fires: InferenceMetricsUnreadable
  within: 10

- situation: An engine is started with its metrics off, or with a key that the exporter lacks
  servers:
    - {name: a, runtime: llama.cpp, labels: {model_name: a}, at: {-20: gone, 0: {status: 501}}}
    - {name: b, runtime: SGLang, labels: {model_name: b}, at: {-20: gone, 0: {status: 404}}}
    - {name: c, labels: {model_name: c}, at: {-20: gone, 0: {status: 401}}}
  history: 1
  fires: InferenceMetricsUnreadable
  within: 10
  values: {'count(ALERTS{alertstate="firing"})': 3}

- situation: Discovery finds an engine that has no fixed port
  only: [processes]
  servers: [{launch: --port 0, at: {-20: gone, 0: serving}}]
  history: 1
  fires: InferenceEngineSkipped
  within: 10

- situation: Twice as many requests come as finish, and clients leave after 8 s
  every_runtime: true
  servers: [{at: {0: {running: 8, waiting: 8, requests: 58, queue_wait: 4, first_token: 4.1}}}]
  fires: InferenceQueueNeverEmpty
  within: 8
  cannot: [Dynamo, Xinference]

- situation: A tenth of requests end in errors
  every_runtime: true
  servers: [{at: {0: {requests: 54, errors: 6}}}]
  fires: InferenceEngineFailing
  within: 13
  cannot: [llama.cpp]

- situation: Each token takes 1.5 s
  every_runtime: true
  servers: [{at: {0: {requests: 2, token_gap: 1.5}}}]
  fires: InferenceDecodeSlow
  within: 14
  cannot: [TEI, vLLM-Omni, Xinference]

- situation: A long queue drains slowly
  every_runtime: true
  servers: [{at: {0: {waiting: 300, queue_wait: 300}}}]
  fires: InferenceQueueSlow
  within: 15
  also: [InferenceQueueDeep, InferenceQueueNeverEmpty]
  cannot: [llama.cpp, Xinference]

- situation: The same, at a frontend that serves embeddings
  servers: [{runtime: Dynamo, at: {-20: {values: {embeddings: 1}}, 0: {waiting: 300, values: {embeddings: 1}}}}]
  fires: InferenceQueueSlow
  within: 15

- situation: A long queue drains slowly, on a runtime that counts no requests
  servers: [{runtime: llama.cpp, at: {0: {waiting: 40}}}]
  fires: InferenceQueueDeep
  within: 15
  also: [InferenceQueueNeverEmpty]

- situation: The same, while every eighth scrape times out
  servers:
    - {name: a, runtime: llama.cpp, at: &late {0: {waiting: 300}, 7: {state: busy, waiting: 300}}, repeat: 8}
    - {name: b, runtime: LMDeploy, at: *late, repeat: 8}
  fires: InferenceQueueDeep
  within: 15
  also: [InferenceQueueSlow, InferenceQueueNeverEmpty]
  values: {'ALERTS{alertname="InferenceQueueSlow", alertstate="firing"}': 1}

- situation: Requests wait behind one that never ends
  every_runtime: true
  servers: [{at: {0: {running: 1, waiting: 2, requests: 0, kv_growth: 0.01}}}]
  fires: InferenceQueueNotMoving
  within: 12
  cannot: [Xinference]

- situation: A tenth of requests are rejected for overload
  every_runtime: true
  servers: [{at: {0: {requests: 54, rejected: 6}}}]
  fires: InferenceRequestsRejected
  within: 11
  also: [InferenceEngineFailing]
  cannot: [llama.cpp, LMDeploy, MindIE, mistral.rs, NIM, TensorRT-LLM, vLLM-Omni]

- situation: KV transfers fail
  servers:
    - {name: a, labels: {namespace: a, engine_role: decode}, at: {0: {transfer_failures: 6}}}
    - {name: b, labels: {namespace: b}, runtime: SGLang, role: decode, at: {0: {transfer_failures: 6}}}
  fires: InferenceKVTransfersFailing
  within: 11

- situation: The KV cache is full, and requests are preempted
  servers: [{at: {0: {kv: 0.98, waiting: 5, preemptions: 12}}}]
  fires: InferenceKVCacheSaturated
  within: 10
  also: [InferencePreemptionsHigh, InferenceQueueNeverEmpty]

- situation: An idle engine keeps its KV cache
  servers: [{at: {0: {running: 0, requests: 0, kv: 0.98}}}]
  fires: InferenceKVCacheHeld
  within: 17

- situation: First tokens fall in the bucket that holds the objective
  servers: [{at: {0: {first_token: 1.1}}}]
  config: 'objectives: [{model: chat, time_to_first_token: 1200ms}]'
  fires: InferenceLatencySLOUndecided
  within: 10
  values:
    'ALERTS{lower_bound="1", upper_bound="2.5"}': 1
    'absent(model:inference_slo_misses:ratio_rate5m)': 1
    'model:inference_slo_undecided:ratio_rate5m': 1

- situation: The objective is under the engine's first bound, and the mean is just over it
  servers: [{runtime: SGLang, at: {-20: gone, 0: {first_token: 0.0602}}}]
  config: 'objectives: [{model: chat, time_to_first_token: 60ms}]'
  history: 1
  fires: InferenceLatencySLOUndecided
  within: 12
  values: {'ALERTS{lower_bound="", upper_bound="0.1"}': 1}

- situation: An upgrade renames the counter of generated tokens
  servers: [{at: {0: {restart: true, values: {renamed: 1}}, 1: {values: {renamed: 1}}}}]
  fires: InferenceCoreMetricsMissing
  within: 15
  values: {'ALERTS{family="gpustack:generation_tokens_total", runtime_version="0.18.0"}': 1, 'count(ALERTS)': 1}

- situation: An objective is above the engine's last bucket
  servers: [{runtime: NIM, at: {-1: gone, 0: {first_token: 15}}}]
  config: 'objectives: [{model: chat, time_to_first_token: 20s}]'
  history: 1
  fires: InferenceLatencySLOUnmeasurable
  within: 15
  also: [InferenceLatencySLOUndecided]

- situation: An engine's own buckets lack the default objective, which aligned ones could only estimate
  servers: [{runtime: SGLang, at: {-1: gone, 0: {first_token: 9, values: {bound: 19}}}}]
  history: 1
  fires: InferenceLatencySLOUnmeasurable
  within: 15
  values: {'absent(model:inference_slo_misses:ratio_rate5m)': 1}

- situation: Most requests are the clients' own bad ones
  every_runtime: true
  servers: [{at: {0: {requests: 10, bad_requests: 50}}}]
  also: [InferenceEngineFailing]
