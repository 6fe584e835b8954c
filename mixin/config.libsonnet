{
  _config+:: {
    // Matchers, without braces, for the jobs that scrape the exporter. Keep them narrow:
    // a GPUStack worker serves families of the same names, which would be counted twice.
    inferenceExporterSelector: 'job=~"inference_exporter.*"',

    // The exporter's --metrics.prefix.
    inferenceMetricPrefix: 'gpustack:',

    // Set it to false if any exporter runs with --no-metrics.align-buckets.
    // Latency is then one figure per model and runtime instead of one per model.
    inferenceAlignedBuckets: true,

    // Labels that tell apart deployments of one model name. Alerts judge each deployment alone, and
    // the dashboards can filter by them. A label that your series lack does no harm.
    inferenceDeploymentLabels: ['cluster', 'cluster_name', 'namespace'],

    // Like those, but they also split the model:* series, and a dashboard shows one value at a time.
    inferenceScopeLabels: [],

    // Raise it above the time your largest model takes to load.
    inferenceTargetDownFor: '10m',

    // A model that leaves discovery after this long without a request was scaled to zero. One that
    // leaves sooner is down. If you never scale to zero, raise it above the gap between two requests.
    inferenceIdleAfter: '1m',

    // How long a model or a GPU that vanished is missed. Its alert ends by itself after that.
    inferenceRememberFor: '2h',

    // A crash loop is down for more than this share of the window. Keep the window at twice
    // inferenceTargetDownFor, so that one restart cannot fill it.
    inferenceCrashLoopDownRatio: 0.5,
    inferenceCrashLoopWindow: '20m',

    // This many restarts within the window are a warning.
    inferenceRestarts: 3,
    inferenceRestartWindow: '1h',

    // The window in which a counter must stand still to count as flat. It needs three scrapes.
    inferenceFlatWindow: '3m',

    // How long an engine may hold requests while its progress and its KV cache stand still.
    inferenceStalledFor: '5m',

    // The share of failed requests that pages for a model, and that warns for one of its engines.
    inferenceModelFailureRatio: 0.25,
    inferenceEngineFailureRatio: 0.05,

    // Fewer failures than this in 5 minutes raise nothing, whatever their share.
    inferenceMinFailures: 3,

    // Runtimes of your own whose request_failures_total includes the clients' mistakes, as a regular expression.
    // Like requests_unsuccessful_total, their failures warn and do not page.
    inferenceClientErrorRuntimes: '',

    // The share of requests that may be refused for overload, or lose their KV transfer.
    inferenceRejectionRatio: 0.01,
    inferenceKVTransferFailureRatio: 0.01,

    // The longest mean time between two tokens that your users accept.
    inferenceSlowDecodeSeconds: 1,

    // Raise it where single requests hold every slot for longer, as in batch work.
    inferenceQueueNotMovingFor: '10m',

    // The longest mean wait in the queue that your users accept.
    inferenceQueueWaitSeconds: 30,

    // The longest mean wait that is harmless in a queue that never empties. Raise it for batch work.
    inferenceStandingQueueWaitSeconds: 2,

    // Waiting requests for each running one, on a runtime from which no wait can be had.
    inferenceQueueDepthRatio: 2,

    // How full each replica is to be, for deployment:inference_replicas_needed:sum. The rest is for bursts, and for
    // the time that a new replica takes to start. Lower it if your latency objectives are missed.
    inferenceTargetUsage: 0.7,

    // How full a model may be, by estimate, and for how long.
    inferenceNearlyFullRatio: 0.9,
    inferenceNearlyFullFor: '15m',

    // The share of the KV cache above which a queue or preemptions are blamed on it.
    inferenceKVCacheSaturatedRatio: 0.9,

    // The share of the KV cache that an idle engine may hold.
    inferenceKVCacheHeldRatio: 0.5,

    // Leaves out runtimes whose KV usage may include reusable blocks, and so stays high at rest.
    inferenceKVCacheHeldSelector: 'runtime!~"llama.cpp|LMDeploy"',

    // Preemptions per completed request.
    inferencePreemptionRatio: 0.05,

    // The share of first tokens, or of gaps between tokens, that must meet a latency objective.
    inferenceSLOObjective: 0.99,

    // The time to first token for models that have no such objective in the exporter's config.
    // It must be one of the engine's own bucket bounds. vLLM and SGLang share 0.1, 1, 10, 20, 40 and 80.
    inferenceSLOSeconds: 10,

    // With fewer requests than this in a burn alert's long window, a few slow ones page nobody.
    inferenceSLOMinRequests: 100,

    // Runtimes that serve no metrics before their first request, as a regular expression.
    inferenceSilentWhenIdleRuntimes: 'TGI|TEI|TensorRT-LLM',

    // The Xid codes that page: those of a GPU's memory, bus, power and firmware. An application's own, such as 13 and 31, do not.
    inferenceGPUFaultXids: [46, 48, 54, 62, 64, 74, 79, 94, 95, 109, 110, 119, 120, 136, 140, 143, 144, 145, 146, 149, 150, 151, 154, 155, 156, 158, 171, 172],

    // How long a new Xid or an uncorrected memory error pages for.
    inferenceGPUFaultWindow: '30m',

    // A model that gave up a GPU this recently is still named for its fault, which may be what killed it.
    inferenceGPUHolderWindow: '10m',

    // The share of the time that a GPU under load may be slowed down by heat or by its hardware.
    inferenceGPUThrottledRatio: 0.5,

    // How long an engine may hold GPUs with no token.
    inferenceGPUIdleFor: '1h',

    // Keep it well above gpustack.resync_interval.
    inferenceDiscoveryStaleSeconds: 600,

    // Keep it well above cleanup.grace_period and cleanup.interval.
    inferenceCleanupOverdueSeconds: 1800,

    // Point it at wherever you host runbook.md. %s is the alert's name in lower case.
    inferenceRunbookURLPattern: 'mixin/runbook.md#%s',

    // Where your Grafana is, for each alert's dashboard_url.
    inferenceGrafanaURL: 'http://localhost:3000',

    // Change these to fit the dashboards among your others. They link to each other by the tags.
    inferenceDashboardPrefix: 'Inference / ',
    inferenceDashboardTags: ['inference-exporter'],
  },
}
