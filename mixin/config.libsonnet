{
  _config+:: {
    // Matchers, without braces, for the jobs that scrape the exporter. Keep them narrow:
    // a GPUStack worker serves families of the same names, which would be counted twice.
    inferenceExporterSelector: 'job=~"inference_exporter.*"',

    // The exporter's --metrics.prefix.
    inferenceMetricPrefix: 'gpustack:',

    // Set it once every exporter runs with --metrics.align-buckets.
    // Latency is then one figure per model instead of one per model and runtime.
    inferenceAlignedBuckets: false,

    // Labels that tell apart fleets which share a Prometheus, such as ['cluster_name'] or ['namespace'].
    // No engine's figures are added or joined across them, and each becomes a dashboard variable.
    inferenceScopeLabels: [],

    // The window in which a counter must stand still to count as flat. It needs two scrapes at least.
    inferenceFlatWindow: '2m',

    // Raise it above your longest prefill: vLLM shows no progress until a prompt is done.
    inferenceStalledFor: '5m',

    // Raise it where single requests hold every slot for longer, as in batch work.
    inferenceQueueNotMovingFor: '10m',

    // The longest mean wait in the queue that your users accept.
    inferenceQueueWaitSeconds: 30,

    // The share of the KV cache above which a queue or preemptions are blamed on it.
    inferenceKVCacheSaturatedRatio: 0.9,

    // The share of the KV cache that an idle engine may hold.
    inferenceKVCacheHeldRatio: 0.5,

    // Leaves out runtimes whose KV usage may include reusable blocks, and so stays high at rest.
    inferenceKVCacheHeldSelector: 'runtime!~"llama.cpp|LMDeploy"',

    // Preemptions per completed request.
    inferencePreemptionRatio: 0.05,

    // The latency objective: this share of requests gets its first token within this many seconds.
    // The seconds must be a bucket bound. vLLM and SGLang share 0.1, 1, 10, 20, 40 and 80.
    inferenceSLOObjective: 0.99,
    inferenceSLOSeconds: 10,

    // With fewer requests than this in a burn alert's long window, a few slow ones page nobody.
    inferenceSLOMinRequests: 100,

    // Raise it above the time your largest model takes to load.
    inferenceTargetDownFor: '10m',

    // Runtimes that serve no metrics before their first request, as a regular expression.
    inferenceSilentWhenIdleRuntimes: 'TGI|TEI|TensorRT-LLM',

    // Keep it well above gpustack.resync_interval.
    inferenceDiscoveryStaleSeconds: 600,

    // Keep it well above cleanup.grace_period and cleanup.interval.
    inferenceCleanupOverdueSeconds: 1800,

    // Point it at wherever you host runbook.md. %s is the alert's name in lower case.
    inferenceRunbookURLPattern: 'mixin/runbook.md#%s',

    // Change these to fit the dashboards among your others. They link to each other by the tags.
    inferenceDashboardPrefix: 'Inference / ',
    inferenceDashboardTags: ['inference-exporter'],
  },
}
