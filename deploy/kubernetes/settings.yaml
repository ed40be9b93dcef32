# Credentials go in a Secret of the same name. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: listing-tagger
data:
  LISTING_TAGGER_BOOTSTRAP_SERVERS: kafka:9092
  LISTING_TAGGER_MODELS: s3://YOUR_BUCKET/models
  LISTING_TAGGER_METRICS_HOST: 0.0.0.0
  LISTING_TAGGER_METRICS_PORT: "9400"
