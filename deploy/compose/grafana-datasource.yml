apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 5s # Keep this equal to Prometheus's scrape interval. Grafana calculates $__rate_interval from it.
