# Needs KEDA, which never runs more workers than the topic has partitions.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: listing-tagger-worker
spec:
  scaleTargetRef: {name: listing-tagger-worker}
  minReplicaCount: 2
  maxReplicaCount: 24
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Lag is near zero whenever the workers keep up, so it cannot say how many are spare.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies:
            - {type: Pods, value: 1, periodSeconds: 300}
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: LISTING_TAGGER_BOOTSTRAP_SERVERS
        # With LISTING_TAGGER_TOPIC_PREFIX, put the prefix before both of these names.
        consumerGroup: listing-tagger
        topic: listings.new
        lagThreshold: "50000"
        offsetResetPolicy: earliest
