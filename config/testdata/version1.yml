version: 1
labels: {cluster_name: prod}
scrape: {timeout: 4s, max_body_size: 16MiB, max_samples: 100000}
targets:
  - url: http://127.0.0.1:8000
    name: qwen-0
    runtime: vLLM
    version: 0.10.2
    version_url: http://127.0.0.1:8001
    labels: {model_name: qwen3}
    http_client: &client {authorization: {credentials_file: key.txt}}
file_sd: {files: [targets/*.json], engine_http_client: *client}
kubernetes: {selector: app=llm, namespaces: [serving], node: gpu-1, kubeconfig: "", engine_http_client: *client}
registration: {token_file: key.txt, reap_timeout: 20s, grace_period: 10m, allowed_networks: [10.0.0.0/8]}
gpustack:
  url: http://gpustack-server
  token_file: /var/lib/gpustack/worker_token
  mappings: replace
  write_version: false
  resync_interval: 1m
  http_client: {tls_config: {insecure_skip_verify: true, min_version: TLS12}}
  engine_http_client: {<<: *client, http_headers: {X-Team: {values: [serving]}}}
cleanup:
  mode: delete
  docker: {host: "unix:///run/podman/podman.sock", exclusive: true}
  interval: 1m
  grace_period: 10m
  benchmark_grace_period: 1h
  max_deletions: 2
  label_prefix: runtime.gpustack.ai
