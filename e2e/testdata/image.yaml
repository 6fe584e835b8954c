image: {repository: inference-exporter, tag: local}
