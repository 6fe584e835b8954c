apiVersion: v2
name: inference-exporter
description: One Prometheus schema for LLM inference servers, with an exporter on each node
type: application
version: 0.1.0
