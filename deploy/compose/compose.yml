# This file runs the exporter's demo, Prometheus with the mixin's rules and alerts, and Grafana with the mixin's dashboards:
#
#   docker compose -f deploy/compose/compose.yml up --build
name: inference-exporter
services:
  exporter:
    build: ../..
    # To monitor a real engine, change the command to [--target=host.docker.internal:8000].
    # To discover the engines in this host's containers, see discover.yml.
    command: [demo]
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:10152:10152"]
    read_only: true
    cap_drop: [ALL]
  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../mixin/generated:/etc/prometheus/mixin:ro
  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/mixin/inference-fleet.json
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/inference.yml:ro
      - ../../mixin/generated/dashboards:/etc/grafana/mixin:ro
