apiVersion: 1
providers:
  - name: listing-tagger
    type: file
    options:
      path: /etc/grafana/dashboards
