# Situations that must raise nothing. README.md describes the keys.

- situation: One restart, with 8 minutes of loading
  every_runtime: true
  servers: [{at: {0: {requests: 0, server_errors: 60}, 1: down, 9: serving}}]

- situation: The same, behind a frontend that fails meanwhile
  servers:
    - {name: frontend, runtime: Dynamo, at: {0: {running: 0, requests: 0, errors: 60}, 6: serving}}
    - {name: worker, at: {0: down, 6: serving}}

- situation: The same of a prefill server, while a decode server fails
  servers:
    - {name: prefill, runtime: SGLang, role: prefill, at: {0: down, 8: serving}}
    - {name: decode, runtime: SGLang, role: decode, at: {0: {running: 0, requests: 0, server_errors: 60}, 7: serving}}
  minutes: 15

- situation: A minute in which every request fails
  servers: [{at: {0: {requests: 0, server_errors: 60}, 1: serving}}]

- situation: Two failures, and slow first tokens, at one request a minute
  servers:
    - at:
        -20: {running: 0, requests: 1}
        0: {running: 0, requests: 0, errors: 1}
        2: {running: 0, requests: 1, first_token: 15}

- situation: A chunked prefill of 25 minutes, with requests behind it
  servers: [{at: {0: {state: hung, running: 1, waiting: 2, kv: 0.02, kv_growth: 0.03}, 25: serving}}]
  minutes: 30

- situation: The same, while a frontend and a decode server wait for it
  servers:
    - {name: frontend, runtime: Dynamo, at: {0: {state: hung, running: 0, waiting: 1}}}
    - {name: prefill, runtime: SGLang, role: prefill, at: {0: {requests: 0, kv: 0.02, kv_growth: 0.03}}}
    - {name: decode, runtime: SGLang, role: decode, at: {0: {state: hung, running: 0, values: {transfer_queue: 1}}}}

- situation: One answer that takes 25 minutes
  every_runtime: true
  servers: [{at: {0: {running: 1, requests: 0}}}]

- situation: An engine put to sleep with requests
  servers:
    - {name: all, at: {0: {state: asleep, running: 3, waiting: 20, kv: 0.95}, 22: serving}}
    - {name: one-shard, shards: 2, at: {0: {state: asleep, shard: 0, running: 3, waiting: 20}}}
    - {name: lmdeploy, runtime: LMDeploy, at: {0: {state: asleep, running: 3, waiting: 20}}}
    - {name: llama, runtime: llama.cpp, model: small, at: {0: asleep}}

- situation: A healthy prefill or decode server, whatever its gauges leave out
  servers:
    - {name: prefill, runtime: SGLang, role: prefill, at: {-20: {kv: 0.7}}}
    - {name: queueing-prefill, runtime: SGLang, role: prefill, at: {-20: {values: {bootstrap_queue: 5}}}}
    - {name: decode, runtime: SGLang, role: decode, at: {-20: {kv: 0.7, values: {transfer_queue: 6}}}}
    - {name: vllm-prefill, model: other, labels: {engine_role: prefill}, at: {-20: {running: 0, kv: 0.7}}}
  config: 'objectives: [{model: "*", time_to_first_token: 1s, inter_token_latency: 100ms}]'

- situation: A frontend that serves embeddings, and so no tokens
  servers: [{runtime: Dynamo, at: {-20: {values: {embeddings: 1}}}}]

- situation: Ollama unloads its last model
  servers: [{runtime: special/Ollama, at: {0: idle}}]

- situation: A long queue that drains fast
  servers: [{at: {0: {waiting: 100, requests: 6000, queue_wait: 1, first_token: 1.2}}}]

- situation: A queue that is empty at every third scrape
  every_runtime: true
  servers: [{at: {0: {waiting: 6, queue_wait: 3}, 2: serving}, repeat: 3}]
  minutes: 12

- situation: llama-swap ends busy engines, again and again
  only: [processes, docker]
  servers:
    - {name: chat, runtime: llama.cpp, managed: true, at: {0: gone, 3: down, 4: serving}, repeat: 6}
    - {name: code, model: code, managed: true, at: {-20: gone, 0: down, 1: serving, 3: gone}, repeat: 6}
    - {name: once, model: once, managed: true, at: {0: gone}}

- situation: The exporter is replaced, and traffic reads as before
  servers: [{}]
  exporter: {0: replaced}
  minutes: 1
  values: {'round(model:inference_generation_tokens:rate5m)': 133, 'round(60 * replica:inference_requests:rate5m{outcome="succeeded"})': 60}

- situation: An idle model scaled to zero or deleted
  every_runtime: true
  servers: [{at: {-2: idle, 0: down, 1: gone}}]
  # Nothing tells a process that was stopped from one that has crashed.
  through: {processes: &stopped {fires: InferenceModelDown, within: 10, also: [InferenceTargetDown]}}

- situation: The same, taking the last exporter with it for hours
  servers: [{sidecar: true, at: {-2: idle, 0: gone}}]
  minutes: 150

- situation: A model scaled to zero whose health checks each generate a token
  servers: [{runtime: SGLang, at: {-3: {state: idle, health_checks: 6}, 0: gone}}]
  minutes: 12
  through: {processes: *stopped}

- situation: A model that scales from zero again and again
  servers: [{labels: {model_name: chat}, at: {0: down, 6: serving, 7: idle, 9: down, 10: gone}, repeat: 13}]
  minutes: 45
  through: {processes: {fires: InferenceModelCrashLooping, within: 12, also: [InferenceTargetFlapping, InferenceEngineRestarting]}}

- situation: A rolling update, with new pod names
  every_runtime: true
  servers:
    - {name: old, at: {7: down, 8: gone}}
    - {name: new, at: {-20: gone, 0: down, 7: serving}}
  through: {processes: {fires: InferenceTargetDown, within: 17}}

- situation: The same with sidecars, stopping the old pod first
  servers:
    - {name: old, sidecar: true, at: {0: gone}}
    - {name: new, sidecar: true, at: {-20: gone, 2: down, 8: serving}}

- situation: A busy server is restarted with another model
  servers: [{at: {0: down, 3: {model: other}}}]

- situation: The exporter restarts three times
  servers: [{}]
  exporter: {0: down, 2: up, 5: down, 6: up, 10: down, 11: up}

- situation: Prometheus misses 12 minutes of samples
  servers: [{}]
  exporter: {0: unheard, 12: up}

- situation: An objective tighter than the engine's first bucket, and a mean under it
  servers: [{runtime: SGLang}]
  config: 'objectives: [{model: "*", time_to_first_token: 60ms}]'

- situation: First tokens take 15 s, against an objective of 40 s
  servers: [{at: {0: {first_token: 15}}}]
  config: 'objectives: [{model: chat, time_to_first_token: 40s}]'

- situation: A Triton ensemble under one `model_name`, whose requests count once
  servers:
    - {name: a, runtime: special/Triton, labels: {model_name: chat}, at: {0: {waiting: 7}}}
    - {name: b, runtime: special/Triton, target: {runtime: Triton}, labels: {model_name: chat}, at: {0: {waiting: 2}}}
  values: {'model:inference_requests_in_flight:sum': 9, 'model:inference_requests_waiting:sum': 9}
  minutes: 3

- situation: A frontend, a prefill and a decode server, whose requests count once
  servers:
    - {name: frontend, runtime: Dynamo}
    - {name: prefill, labels: {engine_role: prefill}}
    - {name: decode, labels: {engine_role: decode}}
    - {name: lone-frontend, runtime: Dynamo, model: other}
  minutes: 3
  values:
    'round(sum(rate(gpustack:generation_tokens_total[5m])))': 133
    'round(sum(model:inference_generation_tokens:rate5m{model_name="chat"}))': 133
    'round(sum(model:inference_generation_tokens:rate5m{model_name="other"}))': 133
    'model:inference_requests_in_flight:sum{model_name="other"}': 4

- situation: A decode server with a queue, whose requests no longer stream
  servers: [{runtime: SGLang, role: decode, at: {0: {waiting: 2, values: {no_streams: 1}}}}]
  minutes: 16
