# Credentials go in a Secret of the same name. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: listing-tagger
data:
  # Give a full name: KEDA reads this address too, and looks it up from its own namespace.
  LISTING_TAGGER_BOOTSTRAP_SERVERS: kafka.YOUR_NAMESPACE.svc.cluster.local:9092
  LISTING_TAGGER_MODELS: s3://YOUR_BUCKET/models
  LISTING_TAGGER_METRICS_HOST: 0.0.0.0
  LISTING_TAGGER_METRICS_PORT: "9400"
