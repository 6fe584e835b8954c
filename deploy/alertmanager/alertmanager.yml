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
        # Alerts that name no model may have nothing in common.
        - matchers: [severity="critical", model_name=""]
          receiver: pager
          group_by: [alertname, cluster, cluster_name, namespace, instance, model_instance_name]
          group_wait: 1m
        # The wait lets the alert on a cause arrive, if its rule is evaluated up to a minute later.
        - matchers: [severity="critical"]
          receiver: pager
          group_wait: 1m
        - receiver: tickets
          group_by: [alertname, cluster, cluster_name, namespace, model_name]
          group_wait: 5m

# While a cause fires, it holds back every other alert on the same model, except those of the causes listed before it.
# The causes are listed in the order in which they usually fire. An effect that outlasts its cause then pages by itself.
inhibit_rules:
  - source_matchers: ['alertname=~"InferenceGPU(Fault|Missing)"', severity="critical", model_name!=""]
    target_matchers: [&ours 'alertname=~"Inference.+"']
    equal: &model [cluster, cluster_name, namespace, model_name]
  - source_matchers: [alertname="InferenceEngineStalled", severity="critical", model_name!=""]
    target_matchers: [*ours, 'alertname!~"Inference(GPUFault|GPUMissing)"']
    equal: *model
  - source_matchers: [alertname="InferenceModelFailing", severity="critical", model_name!=""]
    target_matchers: [*ours, 'alertname!~"Inference(GPUFault|GPUMissing|EngineStalled)"']
    equal: *model
  - source_matchers: [alertname="InferenceModelCrashLooping", severity="critical", model_name!=""]
    target_matchers: [*ours, 'alertname!~"Inference(GPUFault|GPUMissing|EngineStalled|ModelFailing)"']
    equal: *model
  - source_matchers: [alertname="InferenceModelDown", severity="critical", model_name!=""]
    target_matchers: [*ours, 'alertname!~"Inference(GPUFault|GPUMissing|EngineStalled|ModelFailing|ModelCrashLooping)"']
    equal: *model
  - source_matchers: [alertname="InferenceLatencySLOFastBurn", severity="critical", model_name!=""]
    target_matchers: [*ours, 'alertname!~"Inference(GPUFault|GPUMissing|EngineStalled|ModelFailing|ModelCrashLooping|ModelDown)"']
    equal: *model
  # Whoever was paged for a model needs no ticket for it too.
  - source_matchers: [*ours, severity="critical", model_name!=""]
    target_matchers: [*ours, severity!="critical"]
    equal: *model

  # An engine's alerts may name no model, as when it is down or serves several. So these go by the engine.
  - source_matchers: ['alertname=~"InferenceGPU(Fault|Missing)"', severity="critical", model_instance_name!=""]
    target_matchers: [*ours]
    equal: &engine [cluster, cluster_name, job, instance, model_instance_name]
  - source_matchers: [*ours, severity="critical", model_instance_name!=""]
    target_matchers: [*ours, severity!="critical"]
    equal: *engine
  # A GPU that has failed may then vanish.
  - source_matchers: [alertname="InferenceGPUFault", severity="critical"]
    target_matchers: [alertname="InferenceGPUMissing"]
    equal: [gpu_id]

  # With no exporter left, every model of that Prometheus looks down. If several Prometheus servers share this Alertmanager,
  # one of these two external labels must tell them apart. The second rule is for a cluster label that only the targets have.
  - source_matchers: [alertname="InferenceExporterAbsent", severity="critical"]
    target_matchers: &unseen ['alertname=~"Inference(ModelDown|ExporterDown)"']
    equal: [prometheus, cluster]
  - source_matchers: [alertname="InferenceExporterAbsent", severity="critical", cluster=""]
    target_matchers: *unseen
    equal: [prometheus]

receivers:
  - name: pager
    webhook_configs: [{url: "https://hooks.example.com/pager"}]
  - name: tickets
    webhook_configs: [{url: "https://hooks.example.com/tickets"}]
