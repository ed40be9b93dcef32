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
