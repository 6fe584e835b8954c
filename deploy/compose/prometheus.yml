global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [mixin/rules.yml, mixin/alerts.yml]
scrape_configs:
  - job_name: inference_exporter
    static_configs:
      - targets: ["exporter:10152"]
