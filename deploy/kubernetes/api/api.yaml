# The HTTP API. It needs LISTING_TAGGER_TOKEN in the Secret, and exits without it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: listing-tagger-api
spec:
  replicas: 2
  selector:
    matchLabels: {app: listing-tagger-api}
  template:
    metadata:
      labels: {app: listing-tagger-api}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9400"}
    spec:
      # A Service named listing-tagger would otherwise set LISTING_TAGGER_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: api
          image: listing-tagger:0.2.0
          args: [serve, --host=0.0.0.0, --port=8080]
          envFrom:
            - configMapRef: {name: listing-tagger}
            - secretRef: {name: listing-tagger}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9400}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          lifecycle:
            # Requests keep coming until every node has heard that this pod is leaving.
            preStop: {exec: {command: [sleep, "5"]}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: listing-tagger-api
spec:
  selector: {app: listing-tagger-api}
  ports:
    - {name: http, port: 80, targetPort: http}
