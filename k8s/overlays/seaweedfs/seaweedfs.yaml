apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: seaweedfs
  labels: {app.kubernetes.io/name: seaweedfs}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: seaweedfs
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: seaweedfs}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seaweedfs}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: seaweedfs
          image: seaweedfs
          imagePullPolicy: IfNotPresent
          command:
            - weed
            - server
            - -dir=/data
            # The filer, the master and the volume server ask for no key, so they listen only inside the pod.
            - -ip=127.0.0.1
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=512
            - -volume.max=0
            - -volume.preStopSeconds=0
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.iam=false
            - -s3.port.iceberg=0
          # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY become the server's only key.
          envFrom:
            - secretRef: {name: overtune-s3}
          env:
            # The S3 gateway also listens on 18333, where anyone could add a key of their own. That port cannot be
            # switched off, so it is made to require TLS with a certificate that does not exist.
            - {name: WEED_GRPC_S3_CERT, value: /dev/null}
            - {name: WEED_GRPC_S3_KEY, value: /dev/null}
            - {name: WEED_GRPC_CA, value: /dev/null}
            # The default reserves seven volumes at a time, which would leave much of the disk unusable.
            - {name: WEED_MASTER_VOLUME_GROWTH_COPY_1, value: "1"}
            # This frees the parts of uploads that were killed.
            - {name: WEED_MASTER_MAINTENANCE_SCRIPTS, value: s3.clean.uploads -timeAgo=24h}
            - {name: HOME, value: /tmp}
          ports:
            - {name: s3, containerPort: 8333}
          # The server has started once it has made the bucket. Making it again changes nothing.
          startupProbe:
            exec:
              command: [sh, -c, "echo s3.bucket.create -name overtune | weed shell -master=127.0.0.1:9333 | grep 'created bucket'"]
            periodSeconds: 3
            timeoutSeconds: 20
            failureThreshold: 100
          readinessProbe:
            httpGet: {path: /healthz, port: s3}
            periodSeconds: 3
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 384Mi, ephemeral-storage: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: seaweedfs}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: seaweedfs
spec:
  selector: {app.kubernetes.io/name: seaweedfs}
  ports:
    - {name: s3, port: 8333, targetPort: s3}
