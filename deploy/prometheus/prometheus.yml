global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Compose gives a service's name one address for each replica.
  - job_name: listing-tagger
    dns_sd_configs:
      - {names: [worker], type: A, port: 9400}
  - job_name: listing-tagger-retrainer
    static_configs:
      - targets: ["retrainer:9400"]
  # Looked up by name, so that there is no target while the API is not running.
  - job_name: listing-tagger-api
    dns_sd_configs:
      - {names: [api], type: A, port: 9400}
