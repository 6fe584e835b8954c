# The service reads this file from /etc/inference_exporter/config.yml. See docs/configuration.md for the keys.
targets:
  - url: http://127.0.0.1:8000
