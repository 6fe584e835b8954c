# An Alertmanager config in which one cause gives one page. Replace the two receivers with your own.
# In an existing config, add the first route and the inhibit rules.
route:
  receiver: tickets
  routes:
    - matchers: ['alertname=~"Inference.+"']
      # All the replicas, shards and roles of a model are one notification.
      group_by: [cluster, cluster_name, namespace, model_name]
      routes:
        # Several GPUs of a host often fail at once, and several models may share one.
        - matchers: ['alertname=~"InferenceGPU(Fault|Missing)"', severity="critical"]
          receiver: pager
          group_by: [cluster, cluster_name, host]
          group_wait: 30s
        # The wait lets the alert on a cause arrive, if its rule is evaluated up to a minute later.
        - matchers: [severity="critical"]
          receiver: pager
          group_wait: 1m
        - receiver: tickets
          group_by: [alertname, cluster, cluster_name, namespace, model_name]
          group_wait: 5m

# While a cause fires, it silences its effects on the same model. Causes come first here, which is also the order in which they fire.
# An effect that outlasts its cause then pages by itself, so a model that stays down is never forgotten.
inhibit_rules:
  - source_matchers: ['alertname=~"InferenceGPU(Fault|Missing)"', severity="critical"]
    target_matchers: ['alertname=~"Inference(EngineStalled|ModelFailing|LatencySLO.+Burn|ModelDown|ModelCrashLooping)"']
    equal: &model [cluster, cluster_name, namespace, model_name]
  - source_matchers: [alertname="InferenceEngineStalled", severity="critical"]
    target_matchers: ['alertname=~"Inference(ModelFailing|LatencySLO.+Burn|ModelDown|ModelCrashLooping)"']
    equal: *model
  - source_matchers: [alertname="InferenceModelFailing", severity="critical"]
    target_matchers: ['alertname=~"Inference(LatencySLO.+Burn|ModelDown|ModelCrashLooping)"']
    equal: *model
  # A missed latency objective silences no outage, which would be worse news than the page that went out.
  - source_matchers: ['alertname=~"Inference(ModelDown|ModelCrashLooping|LatencySLOFastBurn)"', severity="critical"]
    target_matchers: [alertname="InferenceLatencySLOSlowBurn"]
    equal: *model
  - source_matchers: ['alertname=~"Inference(ModelDown|ModelCrashLooping)"', severity="critical"]
    target_matchers: [alertname="InferenceLatencySLOFastBurn"]
    equal: *model
  - source_matchers: [alertname="InferenceModelCrashLooping", severity="critical"]
    target_matchers: [alertname="InferenceModelDown"]
    equal: *model

  # A GPU that has failed may then vanish.
  - source_matchers: [alertname="InferenceGPUFault", severity="critical"]
    target_matchers: [alertname="InferenceGPUMissing"]
    equal: [gpu_id]
  # With no exporter left, every model looks down.
  - source_matchers: [alertname="InferenceExporterAbsent", severity="critical"]
    target_matchers: ['alertname=~"Inference(ModelDown|ExporterDown)"']
    equal: [cluster]

  # Whoever was paged for a model or an engine needs no ticket for it too. An engine that is down names no model.
  - source_matchers: ['alertname=~"Inference.+"', severity="critical", model_name!=""]
    target_matchers: ['alertname=~"Inference.+"', severity!="critical"]
    equal: *model
  - source_matchers: ['alertname=~"Inference.+"', severity="critical", model_instance_name!=""]
    target_matchers: ['alertname=~"Inference.+"', severity!="critical"]
    equal: [cluster, cluster_name, job, instance, model_instance_name]

receivers:
  - name: pager
    webhook_configs: [{url: "https://hooks.example.com/pager"}]
  - name: tickets
    webhook_configs: [{url: "https://hooks.example.com/tickets"}]
