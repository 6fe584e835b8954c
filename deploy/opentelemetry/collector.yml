# An OpenTelemetry Collector scrapes the exporter and sends OTLP. See docs/opentelemetry.md.
# Every family keeps its name, and three histograms are also sent as gen_ai.server.*.
receivers:
  prometheus:
    config:
      scrape_configs:
        # The job's name becomes service.name, and in Prometheus the job that the mixin selects.
        - job_name: inference_exporter
          scrape_interval: ${env:SCRAPE_INTERVAL:-15s}
          static_configs:
            # This becomes service.instance.id, so with several hosts give each one's own name.
            - targets: ["${env:INFERENCE_EXPORTER_ADDRESS:-localhost:10152}"]

processors:
  # The page has no start times. This begins each series when it is first seen, and again when an engine restarts.
  metric_start_time: {}

  # When an engine goes, each series ends with a point flagged as having no value. A histogram's point has no sum,
  # and Prometheus would then keep the last _sum for five minutes. The 0 is never stored.
  transform/end_sums:
    error_mode: propagate
    metric_statements:
      - set(datapoint.sum, 0.0) where metric.type == METRIC_DATA_TYPE_HISTOGRAM and datapoint.flags == FLAG_NO_RECORDED_VALUE

  transform/gen_ai:
    error_mode: propagate
    metric_statements:
      - statements:
          - >-
            copy_metric(name="gen_ai.server.request.duration", unit="s")
            where metric.name == "gpustack:e2e_request_latency_seconds"
          - >-
            copy_metric(name="gen_ai.server.time_to_first_token", unit="s")
            where metric.name == "gpustack:time_to_first_token_seconds"
          - >-
            copy_metric(name="gen_ai.server.time_per_output_token", unit="s")
            where metric.name == "gpustack:time_per_output_token_seconds"
      # The other labels stay. Without model_instance_name, engine and engine_role, points would collide.
      - conditions: ['HasPrefix(metric.name, "gen_ai.server.")']
        statements:
          # Required, but engines do not tell chat from text_completion.
          - set(datapoint.attributes["gen_ai.operation.name"], "${env:GEN_AI_OPERATION_NAME:-chat}")
          - set(datapoint.attributes["gen_ai.provider.name"], ToLowerCase(datapoint.attributes["runtime"]))
          - >-
            set(datapoint.attributes["gen_ai.request.model"], datapoint.attributes["model_name"])
            where datapoint.attributes["model_name"] != nil
          - >-
            set(datapoint.attributes["gen_ai.response.model"], datapoint.attributes["model_name"])
            where datapoint.attributes["model_name"] != nil
          - >-
            set(datapoint.attributes["gen_ai.response.model"], datapoint.attributes["served_model_name"])
            where datapoint.attributes["served_model_name"] != nil
          - delete_matching_keys(datapoint.attributes, "^(runtime|model_name|served_model_name)$$")

  # Drops the copies that would not mean what the conventions say. A runtime is left out until it is listed here.
  filter/gen_ai:
    error_mode: propagate
    metric_conditions:
      # A prefill or decode server sees only a part of each request.
      - >-
        HasPrefix(metric.name, "gen_ai.server.") and
        (datapoint.attributes["engine_role"] == "prefill" or datapoint.attributes["engine_role"] == "decode")
      # LMDeploy's clock starts after its first queue.
      - >-
        metric.name == "gen_ai.server.request.duration" and
        not IsMatch(datapoint.attributes["gen_ai.provider.name"], "^(vllm|sglang|tensorrt-llm|mindie|nim|dynamo|triton|tgi)$$")
      # Triton may time its first response, which is a token only when streaming.
      - >-
        metric.name == "gen_ai.server.time_to_first_token" and
        not IsMatch(datapoint.attributes["gen_ai.provider.name"], "^(vllm|sglang|tensorrt-llm|mindie|nim|dynamo)$$")
      # TGI's includes prefill.
      - >-
        metric.name == "gen_ai.server.time_per_output_token" and
        datapoint.attributes["gen_ai.provider.name"] != "vllm"

exporters:
  otlp_http:
    # The default is Prometheus 3, started with --web.enable-otlp-receiver.
    endpoint: ${env:OTEL_EXPORTER_OTLP_ENDPOINT:-http://localhost:9090/api/v1/otlp}
    sending_queue:
      # One request at a time, because Prometheus refuses a whole request for one point out of order.
      num_consumers: 1

service:
  pipelines:
    metrics:
      receivers: [prometheus]
      processors: [metric_start_time, transform/end_sums, transform/gen_ai, filter/gen_ai]
      exporters: [otlp_http]
