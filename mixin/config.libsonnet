// The mixin's settings. The Helm chart takes the same names under its value `mixin`; README.md has an example of each way.
{
  _config+:: {
    // Links and routing

    // Your Grafana's address, such as 'https://grafana.example.com'. While it is empty, alerts have no dashboard_url.
    inferenceGrafanaURL: '',

    // Where you host runbook.md, such as 'https://wiki.example.com/runbook#%s'. %s becomes the alert's name in lower case.
    // While it is empty, alerts have no runbook_url.
    inferenceRunbookURLPattern: '',

    // Labels to add to every alert, such as { owner: 'ml-platform' }. Each replaces a target's label of the same name.
    // A label that tells alerts apart, such as namespace or cluster, is refused. Add those with Prometheus's external_labels.
    inferenceAlertLabels: {},

    // Changes to single alerts, by name. You can turn one off, change how long it waits, or add and replace labels:
    // { InferenceGPUsIdle: { enabled: false }, InferenceQueueSlow: { 'for': '5m', labels: { severity: 'critical' } } }
    inferenceAlerts: {},

    // Which series to read

    // Matchers, without braces, for the jobs that scrape the exporter. Keep them narrow:
    // a GPUStack worker serves families of the same names, which would be counted twice.
    inferenceExporterSelector: 'job=~"inference_exporter.*"',

    // The exporter's --metrics.prefix. In the chart, set metricPrefix instead.
    inferenceMetricPrefix: 'gpustack:',

    // Set it to false if any exporter runs with --no-metrics.align-buckets. Latency is then shown for each runtime
    // of a model, instead of once for the model. The chart cannot change it.
    inferenceAlignedBuckets: true,

    // Labels that tell apart deployments of one model name. Alerts judge each deployment alone, and the dashboards
    // can filter by these labels. A label that your series lack does no harm. The chart cannot change it.
    inferenceDeploymentLabels: ['cluster', 'cluster_name', 'namespace'],

    // These labels work like inferenceDeploymentLabels, but they also split the model:* series, and a dashboard
    // shows one value at a time. The chart cannot change it.
    inferenceScopeLabels: [],

    // The targets' labels that say who pays for a GPU. The rules on GPUs, energy and cost keep them. Give at least one.
    inferenceCostLabels: ['team'],

    // Engines that are down

    // How long an engine or a model may be down. Raise it above the time that your largest model takes to load.
    // If you lower it, lower the wait of InferenceExporterAbsent too, or a dead exporter pages for each of its models.
    inferenceTargetDownFor: '10m',

    // A model that leaves discovery after this long without a request counts as scaled to zero. If it leaves sooner,
    // it counts as down. If you never scale to zero, raise this above the longest gap between two requests.
    inferenceIdleAfter: '1m',

    // How long the alert on a model or a GPU that has vanished keeps firing. After that, it ends by itself.
    inferenceRememberFor: '2h',

    // A model is in a crash loop if it is down for more than this share of the window. Keep the window at twice
    // inferenceTargetDownFor, so that a single restart cannot fill it.
    inferenceCrashLoopDownRatio: 0.5,
    inferenceCrashLoopWindow: '20m',

    // This many restarts within the window raise a warning.
    inferenceRestarts: 3,
    inferenceRestartWindow: '1h',

    // Runtimes that serve no metrics before their first request, as a regular expression.
    inferenceSilentWhenIdleRuntimes: 'TGI|TEI|TensorRT-LLM',

    // Requests that hang, fail or are slow

    // A counter counts as standing still if it has not grown within this window. The window must hold three scrapes.
    inferenceFlatWindow: '3m',

    // How long an engine may hold requests while its progress and its KV cache stand still.
    inferenceStalledFor: '5m',

    // The share of failed requests that pages for a model, and the share that warns for one of its engines.
    inferenceModelFailureRatio: 0.25,
    inferenceEngineFailureRatio: 0.05,

    // Fewer failures than this in 5 minutes raise no alert, whatever their share.
    inferenceMinFailures: 3,

    // Runtimes of your own whose request_failures_total includes the clients' mistakes, as a regular expression.
    // Their failures raise a warning and never page.
    inferenceClientErrorRuntimes: '',

    // The share of requests that may be refused for overload, and the share that may lose their KV transfer.
    inferenceRejectionRatio: 0.01,
    inferenceKVTransferFailureRatio: 0.01,

    // The longest mean time between two tokens that your users accept.
    inferenceSlowDecodeSeconds: 1,

    // Queues and capacity

    // How long requests may wait while none is started. Raise it if single requests fill every slot for longer, as in batch work.
    inferenceQueueNotMovingFor: '10m',

    // The longest mean wait in the queue that your users accept.
    inferenceQueueWaitSeconds: 30,

    // A queue that never empties is harmless while the mean wait in it is below this. Raise it for batch work.
    inferenceStandingQueueWaitSeconds: 2,

    // How many requests may wait for each running one. It applies to runtimes for which the wait cannot be measured.
    inferenceQueueDepthRatio: 2,

    // How full the autoscaler should keep each replica, through deployment:inference_replicas_needed:sum. The rest is room
    // for bursts, and for the time that a new replica takes to start. Lower it if your latency objectives are missed.
    inferenceTargetUsage: 0.7,

    // How full a model may be, by estimate, and for how long.
    inferenceNearlyFullRatio: 0.9,
    inferenceNearlyFullFor: '15m',

    // While more than this share of the KV cache is in use, a queue or preemptions are blamed on the cache.
    inferenceKVCacheSaturatedRatio: 0.9,

    // The share of the KV cache that an idle engine may keep in use.
    inferenceKVCacheHeldRatio: 0.5,

    // This leaves out runtimes whose KV cache usage may include reusable blocks, and so stays high when they are idle.
    inferenceKVCacheHeldSelector: 'runtime!~"llama.cpp|LMDeploy"',

    // How many preemptions an engine may have for each completed request.
    inferencePreemptionRatio: 0.05,

    // Latency objectives

    // The share of first tokens, or of gaps between tokens, that must meet a latency objective.
    inferenceSLOObjective: 0.99,

    // The objective for the time to first token, for models that have none in the exporter's config.
    // It must be one of the engine's own bucket bounds. vLLM and SGLang share 0.1, 1, 10, 20, 40 and 80.
    inferenceSLOSeconds: 10,

    // A burn alert needs this many requests in its long window, so that a few slow ones page nobody.
    inferenceSLOMinRequests: 100,

    // GPUs

    // The Xid codes that page. They are faults of a GPU's memory, bus, power and firmware. Codes that an application causes,
    // such as 13 and 31, are left out.
    inferenceGPUFaultXids: [46, 48, 54, 62, 64, 74, 79, 94, 95, 109, 110, 119, 120, 136, 140, 143, 144, 145, 146, 149, 150, 151, 154, 155, 156, 158, 171, 172],

    // How long the alert on a new Xid or an uncorrected memory error keeps firing.
    inferenceGPUFaultWindow: '30m',

    // A GPU's alerts still name a model that held it this recently, because the fault may be what killed the model.
    // They also name a model that has been down ever since it held the GPU.
    inferenceGPUHolderWindow: '10m',

    // The share of the time that a GPU under load may be slowed down by heat or by its hardware.
    inferenceGPUThrottledRatio: 0.5,

    // How long an engine may hold GPUs without serving a token.
    inferenceGPUIdleFor: '1h',

    // The exporter itself

    // How old a discovery source's list of targets may be. Keep it well above gpustack.resync_interval.
    inferenceDiscoveryStaleSeconds: 600,

    // How long an orphan may remain. Keep it well above cleanup.grace_period and cleanup.interval.
    inferenceCleanupOverdueSeconds: 1800,

    // Dashboards

    // The start of each dashboard's title.
    inferenceDashboardPrefix: 'Inference / ',

    // The dashboards link to each other by these tags. The chart cannot change them.
    inferenceDashboardTags: ['inference-exporter'],
  },
}
