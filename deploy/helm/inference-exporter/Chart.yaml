apiVersion: v2
name: inference-exporter
description: One Prometheus schema for LLM inference servers, with alerts and dashboards
type: application
version: 0.2.0
# No release has a number yet. This is what --version prints for an image that is built from a clone.
appVersion: dev
