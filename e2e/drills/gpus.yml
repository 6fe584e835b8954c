# Situations on GPUs. The server named gpus is the host's dcgm-exporter, and each of its shards is a GPU.

- situation: A model's GPU falls off the bus, and another Xid follows
  config: &source 'gpus: {url: "${gpus}", price_per_hour: {"*": 2}}'
  servers:
    - &holder {target: {gpus: [0]}}
    - {name: other, model: other, target: {gpus: [1]}}
    - <<: &gpus {name: gpus, runtime: special/dcgm-exporter, model: node, unlisted: true, shards: 2}
      at: {0: {shard: 0, values: {xid: 79}}, 1: {shard: 0, values: {xid: 45}}}
  fires: InferenceGPUFault
  within: 1
  minutes: 8
  values:
    'count(ALERTS{alertname="InferenceGPUFault"})': 1
    'ALERTS{alertname="InferenceGPUFault", model_name="chat", gpu="0", host="node"}': 1

- situation: The same, and the page ends though the Xid stays
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: {values: {xid: 79}}, 36: down, 39: {values: {xid: 79}}}}]
  fires: InferenceGPUFault
  within: 1
  minutes: 42
  values: {'absent(last_over_time(ALERTS{alertname="InferenceGPUFault"}[8m]))': 1}

- situation: A GPU fell off the bus before the exporter started, and does no work
  config: *source
  servers: [*holder, {<<: *gpus, at: {-20: {state: idle, values: {xid: 79}}}}]
  exporter: {-20: gone, 0: up}
  history: 1
  fires: InferenceGPUFault
  within: 1

- situation: Xid 154 takes the place of a fault's own code before a scrape sees that
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: {values: {xid: 154}}}}]
  fires: InferenceGPUFault
  within: 1

- situation: A GPU fault kills one of two replicas, with its sidecar
  config: *source
  servers:
    - {<<: *holder, sidecar: true, at: {0: gone}}
    - {name: other, sidecar: true, target: {gpus: [1]}}
    - {<<: *gpus, at: {0: {shard: 0, values: {xid: 48}}}}
  fires: InferenceGPUFault
  within: 1
  values: {'count(ALERTS{alertname="InferenceGPUFault"})': 1, 'ALERTS{model_instance_name="engine"}': 1}
  through:
    processes: {fires: InferenceGPUFault, within: 1, values: {'count(ALERTS{alertname="InferenceGPUFault"})': 1, 'ALERTS{model_instance_name=~"vllm:.+", gpu="0"}': 1}}
    kubernetes: {fires: InferenceGPUFault, within: 1, values: {'count(ALERTS{alertname="InferenceGPUFault"})': 1, 'ALERTS{model_instance_name="llm/engine"}': 1}}

- situation: A GPU fault stalls a model's only replica and then kills it
  config: *source
  minutes: 25
  servers: [{<<: *holder, at: {0: hung, 9: down}}, {<<: *gpus, at: {0: {shard: 0, values: {xid: 48}}}}]
  fires: InferenceGPUFault
  within: 1
  also: [InferenceEngineStalled, InferenceModelDown, InferenceTargetDown]
  # The example Alertmanager config needs the cause to go on firing, as one alert, with the labels of its effects.
  values:
    'count(last_over_time(ALERTS{alertname="InferenceGPUFault", alertstate="firing"}[1h]))': 1
    ? >-
      count(last_over_time(ALERTS{alertname=~"InferenceEngineStalled|InferenceModelDown", alertstate="firing"}[1h])
      and on (cluster, cluster_name, namespace, model_name) ALERTS{alertname="InferenceGPUFault", alertstate="firing"})
    : 2

- situation: Uncorrected memory errors on a GPU that two models share
  config: *source
  servers: [*holder, {<<: *holder, name: other, model: other}, {<<: *gpus, at: {0: {values: {ecc: 2}}}}]
  fires: InferenceGPUFault
  within: 1
  values: {'count(count by (model_name) (ALERTS))': 2}

- situation: A held GPU turns unhealthy
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: {values: {unhealthy: 1}}}}]
  fires: InferenceGPUFault
  within: 1

- situation: A model's GPU vanishes
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: {shard: 0, values: {missing: 1}}}}]
  fires: InferenceGPUMissing
  within: 2
  minutes: 25
  values: {'ALERTS{alertname="InferenceGPUMissing", alertstate="firing", model_name="chat"}': 1}

- situation: The same, and it was the host's only one
  config: *source
  servers: [*holder, {<<: *gpus, shards: 1, at: {0: {values: {missing: 1}}}}]
  fires: InferenceGPUMissing
  within: 2

- situation: A held GPU makes `nvidia-smi` fail as a whole
  config: &smi 'gpus: {nvidia_smi: true}'
  servers: [*holder, {name: other, model: other, target: {gpus: [1]}}]
  nvidia_smi: {0: "echo 'Unable to determine the device handle for GPU0000:0B:00.0: Unknown Error'; exit 255"}
  fires: InferenceGPUMissing
  within: 2
  minutes: 25
  also: [InferenceGPUSourceDown]
  values: {'count(ALERTS{severity="critical"})': 1, 'ALERTS{alertstate="firing", model_name="chat", gpu="0"}': 1}

- situation: The same, and it was the last one
  config: *smi
  servers: [*holder]
  nvidia_smi: {0: echo No devices were found; exit 6}
  fires: InferenceGPUMissing
  within: 2

- situation: A GPU that no model holds makes `nvidia-smi` fail
  config: *smi
  servers: [*holder]
  nvidia_smi: {0: "echo 'Unable to determine the device handle for GPU1: 0000:3B:00.0: GPU is lost.'; exit 15"}
  fires: InferenceGPUSourceDown
  within: 10

- situation: The GPU exporter dies, and 15 minutes later is back without a held GPU
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: down, 15: {shard: 0, values: {missing: 1}}}}]
  fires: InferenceGPUMissing
  within: 17
  also: [InferenceGPUSourceDown]

- situation: A GPU is throttled by heat under load
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: {values: {throttle: 0x20}}}}]
  fires: InferenceGPUThrottled
  within: 12

- situation: The GPU exporter dies
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: down}}]
  fires: InferenceGPUSourceDown
  within: 10
  values: {'absent(model:inference_gpus:sum)': 1}

- situation: An upgrade of the GPU exporter renames its utilisation
  config: *source
  servers: [*holder, {<<: *gpus, at: {0: {values: {renamed: 1}}}}]
  fires: InferenceGPUReadingsMissing
  within: 15
  values: {'ALERTS{family="gpustack:gpu_utilization_ratio", source="dcgm-exporter"}': 1}

- situation: An engine holds GPUs, and gets no request for an hour
  config: *source
  servers: [{<<: *holder, at: {0: idle}}, {<<: *gpus, at: {0: idle}}]
  fires: InferenceGPUsIdle
  within: 64
  values: {'absent(model:inference_cost_per_million_tokens:rate5m)': 1, 'model:inference_gpu_watts:sum': 80}

- situation: An old Xid, an application's Xid, and a GPU at its power limit
  config: *source
  servers: [*holder, {<<: *gpus, at: {-6: {values: {xid: 79, ecc: 2}}, 10: {values: {xid: 31, ecc: 2, throttle: 0x4}}, 15: {values: {xid: 147, ecc: 2}}}}]

- situation: A hot GPU with no load
  config: *source
  servers: [{<<: *holder, at: {-6: idle}}, {<<: *gpus, at: {-6: idle, 0: {state: idle, values: {throttle: 0x21}}}}]

- situation: A GPU that was given up long before fails and vanishes
  config: *source
  history: 20
  servers:
    - {<<: *holder, managed: true, at: {-20: idle, -14: gone}}
    - {name: other, model: other, target: {gpus: [1]}}
    - {<<: *gpus, at: {0: {shard: 0, values: {xid: 79}}, 3: {shard: 0, values: {missing: 1}}}}

- situation: The GPU exporter restarts, with an empty page at first
  config: *source
  minutes: 10
  servers: [*holder, {<<: *gpus, at: {0: down, 2: {values: {missing: 1}}, 3: serving}}]

- situation: Two sidecars each claim one GPU, which counts once
  config: *source
  minutes: 1
  servers: [{<<: *holder, sidecar: true}, {<<: *holder, name: other, model: other, sidecar: true}, *gpus]
  values: {'model:inference_gpus:sum{model_name="chat"}': 0.5, 'sum(model:inference_gpu_watts:sum)': 400}

- situation: Prefill and decode servers, whose GPUs add up and whose tokens do not
  config: *source
  minutes: 1
  servers:
    - {name: prefill, labels: {engine_role: prefill}, target: {gpus: [0]}}
    - {name: decode, labels: {engine_role: decode}, target: {gpus: [1]}, at: {-6: {token_gap: 0.02}}}
    - {name: elsewhere, labels: {engine_role: decode}}
    - *gpus
  values: {'model:inference_gpus:sum': 2, 'round(1000 * model:inference_tokens_per_joule:rate5m)': 250}

- situation: Two teams, one of whose models is idle, beside an engine with no team and two GPUs that no engine holds
  config: *source
  minutes: 1
  servers:
    - {name: search, labels: {team: search}, target: {gpus: [0, 1]}}
    - {name: ads, labels: {team: ads}, target: {gpus: [2]}}
    - {name: forgotten, model: old, labels: {team: ads}, target: {gpus: [3]}, at: {-6: idle}}
    - {name: teamless, model: other, target: {gpus: [2]}}
    - {<<: *gpus, shards: 6, at: {-6: {shard: 5, state: idle}}}
  values:
    'sum(team:inference_cost_per_hour:sum)': 12
    'team:inference_cost_per_hour:sum{team="search"}': 4
    'team:inference_cost_per_hour:sum{team="ads", usage="held"}': 1
    'team:inference_cost_per_hour:sum{team="ads", usage="held_idle"}': 2
    'team:inference_cost_per_hour:sum{team="", usage="held"}': 1
    'team:inference_cost_per_hour:sum{usage="unattributed"}': 2
    'team:inference_cost_per_hour:sum{usage="idle"}': 2
    'sum(model:inference_gpus:sum{team="ads"})': 1.5
    'model:inference_gpu_watts:sum{team="search"}': 800
    'round(model:inference_cost_per_million_tokens:rate5m{team="search"} / ignoring (team) model:inference_cost_per_million_tokens:rate5m{team="ads"})': 4

- situation: One team's replica is down, and another team's serves the same model
  config: *source
  minutes: 7
  servers:
    - {name: search, labels: {team: search, model_name: chat}, target: {gpus: [0]}}
    - {name: ads, labels: {team: ads, model_name: chat}, target: {gpus: [1]}, at: {0: down}}
    - {<<: *gpus, at: {0: {shard: 1, state: idle}}}
  only: [static]
  values:
    'count(model:inference_cost_per_million_tokens:rate5m{team="search"})': 1
    'team:inference_cost_per_hour:sum{team="ads", usage="held_idle"}': 2

- situation: Only the decode server of a pair has a team, whose tokens would look too cheap
  config: *source
  minutes: 1
  servers:
    - {name: prefill, labels: {engine_role: prefill}, target: {gpus: [0]}}
    - {name: decode, labels: {engine_role: decode, team: search}, target: {gpus: [1]}}
    - *gpus
  values: {'absent(model:inference_cost_per_million_tokens:rate5m)': 1, 'team:inference_cost_per_hour:sum{team="search"}': 2}

- situation: Engines on two hosts, which have a cost only if both hosts' GPUs are known
  config: *source
  servers:
    - {name: whole, runtime: SGLang, target: {gpus: [0]}, at: &two_hosts {-20: {values: {hosts: 2}}}}
    - {name: follower, runtime: special/SGLang-follower, target: {gpus: [1]}}
    - {name: half, runtime: SGLang, model: other, target: {gpus: [2]}, at: *two_hosts}
    - {<<: *gpus, shards: 3}
  minutes: 3
  values:
    'model:inference_gpus:sum{model_name="chat"}': 2
    'count(model:inference_cost_per_million_tokens:rate5m{model_name="chat"})': 1
    'absent(model:inference_cost_per_million_tokens:rate5m{model_name="other"})': 1
