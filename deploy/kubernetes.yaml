# Two replicas on your PostgreSQL. Set the image, make the secret, and apply:
#
#   kubectl create secret generic prudent \
#     --from-literal=PRUDENT_DATABASE_URL=postgresql://prudent:PASSWORD@HOST/prudent \
#     --from-literal=PRUDENT_ADMIN_KEYS="$(openssl rand -hex 32)"

apiVersion: apps/v1
kind: Deployment
metadata:
  name: prudent
spec:
  replicas: 2
  selector:
    matchLabels: {app: prudent}
  template:
    metadata:
      labels: {app: prudent}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: prudent
          image: registry.example.com/prudent:0.2.0
          envFrom:
            - secretRef: {name: prudent}
          ports:
            - {name: http, containerPort: 8000}
          resources: # for one worker
            requests: {cpu: "1", memory: 400Mi}
            limits: {memory: 600Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe: # allows 10 minutes for a migration
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # requests still arrive until every node has heard that the pod is going
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: prudent
spec:
  selector: {app: prudent}
  ports:
    - {name: http, port: 8000, targetPort: http}
