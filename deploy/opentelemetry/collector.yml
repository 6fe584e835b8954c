# This config makes an OpenTelemetry Collector scrape the exporter and send the metrics over OTLP. See docs/opentelemetry.md.
# Every metric keeps its name, and three histograms are also sent as gen_ai.server.*.
receivers:
  prometheus:
    config:
      scrape_configs:
        # The job name becomes service.name. Prometheus turns that back into the job label, which the mixin selects on.
        - job_name: inference_exporter
          scrape_interval: ${env:SCRAPE_INTERVAL:-15s}
          static_configs:
            # The address becomes service.instance.id. If you have several hosts, use each host's own name instead of localhost.
            - targets: ["${env:INFERENCE_EXPORTER_ADDRESS:-localhost:10152}"]

processors:
  # The exporter's metrics have no start times. This processor sets one when it first sees a series,
  # and sets a new one when the engine restarts.
  metric_start_time: {}

  # When an engine disappears, each of its series ends with a point that is flagged as having no value. For a histogram,
  # that point has no sum, so Prometheus would keep returning the last _sum for five minutes. Giving the point a sum
  # ends the _sum series too. The 0 itself is never stored.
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
      # Rename the runtime and model labels, and keep the others. Without model_instance_name, engine and engine_role,
      # the points of different engines would collide.
      - conditions: ['HasPrefix(metric.name, "gen_ai.server.")']
        statements:
          # The conventions require this attribute, but engines do not report whether a request was chat or text_completion.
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

  # Drop a gen_ai.server.* copy if the engine measures something other than what the conventions define.
  # A runtime's copy is sent only if the runtime is listed in that metric's condition below.
  filter/gen_ai:
    error_mode: propagate
    metric_conditions:
      # A prefill or decode server sees only a part of each request.
      - >-
        HasPrefix(metric.name, "gen_ai.server.") and
        (datapoint.attributes["engine_role"] == "prefill" or datapoint.attributes["engine_role"] == "decode")
      # LMDeploy is not listed, because its request duration leaves out the wait in its first queue.
      - >-
        metric.name == "gen_ai.server.request.duration" and
        not IsMatch(datapoint.attributes["gen_ai.provider.name"], "^(vllm|sglang|tensorrt-llm|mindie|nim|dynamo|triton|tgi)$$")
      # Triton is not listed, because it may time its first response, which is the first token only when streaming.
      - >-
        metric.name == "gen_ai.server.time_to_first_token" and
        not IsMatch(datapoint.attributes["gen_ai.provider.name"], "^(vllm|sglang|tensorrt-llm|mindie|nim|dynamo)$$")
      # TGI is not listed, because its time per output token includes prefill.
      - >-
        metric.name == "gen_ai.server.time_per_output_token" and
        datapoint.attributes["gen_ai.provider.name"] != "vllm"

exporters:
  otlp_http:
    # The default endpoint is a local Prometheus 3 that was started with --web.enable-otlp-receiver.
    endpoint: ${env:OTEL_EXPORTER_OTLP_ENDPOINT:-http://localhost:9090/api/v1/otlp}
    sending_queue:
      # Send one request at a time, because Prometheus rejects a whole request if one of its points is out of order.
      num_consumers: 1

service:
  pipelines:
    metrics:
      receivers: [prometheus]
      processors: [metric_start_time, transform/end_sums, transform/gen_ai, filter/gen_ai]
      exporters: [otlp_http]
