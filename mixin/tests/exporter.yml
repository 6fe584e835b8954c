rule_files: [alerts.json]
evaluation_interval: 1m
tests:
  - name: absent and down
    interval: 1m
    input_series:
      - {series: 'up{job="inference_exporter", instance="a"}', values: 0x40}
      # The last one that answers misses nine minutes, then leaves service discovery at 21m.
      - {series: 'up{job="inference_exporter", instance="b"}', values: 1 0x8 1x10 stale}
      - {series: 'up{job="node", instance="c"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceExporterDown}
      - eval_time: 11m
        alertname: InferenceExporterDown
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a}
            exp_annotations:
              summary: Prometheus cannot scrape an inference exporter.
              description: Exporter a has failed every scrape for 10m, so its engines are not watched.
              runbook_url: https://wiki.example.com/runbook#inferenceexporterdown
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a
      - {eval_time: 11m, alertname: InferenceExporterAbsent}
      - {eval_time: 30m, alertname: InferenceExporterAbsent}
      - eval_time: 31m
        alertname: InferenceExporterAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Prometheus reaches no inference exporter.
              description: No exporter has been scraped for 10m, so no alert on an engine can fire.
              runbook_url: https://wiki.example.com/runbook#inferenceexporterabsent
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h

  - name: failed reload
    interval: 1m
    input_series:
      - {series: 'inference_exporter_config_last_reload_successful{job="inference_exporter", instance="a"}', values: 0x20}
      - {series: 'inference_exporter_config_last_reload_successful{job="inference_exporter", instance="mended"}', values: 0x9 1x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceExporterReloadFailed}
      - eval_time: 10m
        alertname: InferenceExporterReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a}
            exp_annotations:
              summary: An exporter refused its new configuration.
              description: Exporter a runs on its previous configuration, and would not start with the present one.
              runbook_url: https://wiki.example.com/runbook#inferenceexporterreloadfailed
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a

  - name: stale discovery
    interval: 1m
    input_series:
      - {series: 'inference_exporter_discovery_age_seconds{job="inference_exporter", instance="a", discovery="gpustack"}', values: 0+60x20}
      - {series: 'inference_exporter_discovery_age_seconds{job="inference_exporter", instance="a", discovery="kubernetes"}', values: 590x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: InferenceExporterDiscoveryStale}
      - eval_time: 16m
        alertname: InferenceExporterDiscoveryStale
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, discovery: gpustack}
            exp_annotations:
              summary: An exporter cannot refresh its list of engines.
              description: Exporter a last confirmed its gpustack targets 16m 0s ago.
              runbook_url: https://wiki.example.com/runbook#inferenceexporterdiscoverystale
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a

  - name: orphan left
    interval: 1m
    input_series:
      - {series: 'inference_exporter_cleanup_orphan_age_seconds{job="inference_exporter", instance="a", workload="qwen-x7", kind="instance"}', values: 0+60x40}
      - {series: 'inference_exporter_cleanup_orphan_age_seconds{job="inference_exporter", instance="a", workload="deleted", kind="instance"}', values: 0+60x33 stale}
    alert_rule_test:
      - {eval_time: 35m, alertname: InferenceExporterOrphanLeft}
      - eval_time: 36m
        alertname: InferenceExporterOrphanLeft
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, workload: qwen-x7, kind: instance}
            exp_annotations:
              summary: A workload that GPUStack no longer expects is still there.
              description: Exporter a has seen qwen-x7 as an orphan for 36m 0s.
              runbook_url: https://wiki.example.com/runbook#inferenceexporterorphanleft
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a

  - name: cleanup blind
    interval: 1m
    input_series:
      - {series: 'inference_exporter_cleanup_spoilt_passes_total{job="inference_exporter", instance="never-good"}', values: 0+1x60}
      # One good pass every twenty minutes.
      - {series: 'inference_exporter_cleanup_spoilt_passes_total{job="inference_exporter", instance="flaky"}', values: 0+1x60}
      - {series: 'inference_exporter_cleanup_last_good_pass_timestamp_seconds{job="inference_exporter", instance="flaky"}', values: 1 60x19 1260x19 2460x19}
    alert_rule_test:
      - {eval_time: 15m, alertname: InferenceExporterCleanupBlind}
      - eval_time: 60m
        alertname: InferenceExporterCleanupBlind
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: never-good}
            exp_annotations:
              summary: An exporter cannot look for orphans.
              description: Every recent cleanup pass of exporter never-good failed, so it neither reports nor deletes orphans.
              runbook_url: https://wiki.example.com/runbook#inferenceexportercleanupblind
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=never-good

  - name: a release renames a core family
    interval: 1m
    input_series:
      - {series: 'inference_exporter_target_missing_family{job="inference_exporter", instance="a", model_instance_name="e", family="tokens"}', values: 1x20}
      - {series: 'inference_exporter_target_info{job="inference_exporter", instance="a", model_instance_name="e", runtime="vLLM", runtime_version="9.0"}', values: 1x20}
      - {series: 'inference_exporter_gpu_source_missing_family{job="inference_exporter", instance="a", source="dcgm-exporter", family="memory"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: InferenceCoreMetricsMissing}
      - {eval_time: 14m, alertname: InferenceGPUReadingsMissing}
      - eval_time: 15m
        alertname: InferenceCoreMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, model_instance_name: e, family: tokens, runtime: vLLM, runtime_version: "9.0"}
            exp_annotations:
              summary: An engine has work, but lacks one of its core metrics.
              description: e (exporter a) runs vLLM 9.0, and does not report tokens. A new version may have renamed that metric.
              runbook_url: https://wiki.example.com/runbook#inferencecoremetricsmissing
              dashboard_url: https://grafana.example.com/d/inference-instance?from=now-3h&var-instance=a&var-job=inference_exporter&var-target=e
      - eval_time: 15m
        alertname: InferenceGPUReadingsMissing
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, source: dcgm-exporter, family: memory}
            exp_annotations:
              summary: A GPU source answers, but a core reading is missing.
              description: Exporter a gets no memory from dcgm-exporter. A new version may have renamed that metric.
              runbook_url: https://wiki.example.com/runbook#inferencegpureadingsmissing
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a

  - name: skipped engines
    interval: 1m
    input_series:
      - {series: 'inference_exporter_discovery_skipped{job="inference_exporter", instance="a", discovery="docker", reason="invalid"}', values: 2x20}
      - {series: 'inference_exporter_discovery_skipped{job="inference_exporter", instance="a", discovery="docker", reason="ineligible"}', values: 5x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: InferenceEngineSkipped}
      - eval_time: 10m
        alertname: InferenceEngineSkipped
        exp_alerts:
          - exp_labels: {severity: warning, job: inference_exporter, instance: a, discovery: docker, reason: invalid}
            exp_annotations:
              summary: Discovery has found an engine that it cannot scrape.
              description: >-
                Exporter a skips 2 of the engines that docker discovery has found, so no alert watches them.
                Its status page lists them, and says how to fix each.
              runbook_url: https://wiki.example.com/runbook#inferenceengineskipped
              dashboard_url: https://grafana.example.com/d/inference-exporter?from=now-3h&var-exporter=a
