apiVersion: v1
kind: ServiceAccount
metadata:
  name: overtune-app
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: overtune-app
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: overtune-app}
  template:
    metadata:
      labels: {app.kubernetes.io/name: overtune-app}
    spec:
      serviceAccountName: overtune-app
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: app
          image: overtune
          imagePullPolicy: IfNotPresent
          # The workflow builds the warehouse. A build here would need the right to write to the bucket, a second copy
          # of the warehouse on the node's disk, and nearly all of the memory below.
          command: [overtune, app, --address=0.0.0.0, --port=8501, --no-browser, --no-build]
          envFrom:
            - configMapRef: {name: overtune}
            - secretRef: {name: overtune-s3, optional: true}
          ports:
            - {name: http, containerPort: 8501}
          readinessProbe:
            httpGet: {path: /_stcore/health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            # The disk holds the warehouse, and the next one while that is downloaded.
            requests: {cpu: 100m, memory: 512Mi, ephemeral-storage: 5Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
---
# The app has no login, so it gets no address outside the cluster. Reach it with `kubectl port-forward`.
apiVersion: v1
kind: Service
metadata:
  name: overtune-app
spec:
  type: ClusterIP
  selector: {app.kubernetes.io/name: overtune-app}
  ports:
    - {name: http, port: 8501, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: overtune-same-namespace
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
