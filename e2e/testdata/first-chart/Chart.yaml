# What an upgrade meets of the first released chart: its defaults, and its DaemonSet's name and selector.
apiVersion: v2
name: inference-exporter
version: 0.1.0
