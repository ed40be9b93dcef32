apiVersion: apps/v1
kind: Deployment
metadata:
  name: listing-tagger-retrainer
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: listing-tagger-retrainer}
  template:
    metadata:
      labels: {app: listing-tagger-retrainer}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9400"}
    spec:
      # A Service named listing-tagger-metrics would otherwise set LISTING_TAGGER_METRICS_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: retrainer
          image: listing-tagger:0.2.0
          args: [retrainer]
          envFrom:
            - configMapRef: {name: listing-tagger}
            - secretRef: {name: listing-tagger, optional: true}
          ports:
            - {name: metrics, containerPort: 9400}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 10Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
