# /etc/inference_exporter/config.yml. Every key is in docs/configuration.md.
targets:
  - url: http://127.0.0.1:8000
