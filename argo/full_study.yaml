# Runs a study on Kubernetes, after `kubectl apply -k k8s/overlays/...` (docs/cluster.md):
#
#   argo submit argo/full_study.yaml                                    the full study
#   argo submit argo/full_study.yaml -p repetitions=5 -p parallelism=4
#   argo submit argo/full_study.yaml -p study=studies/quickstart.yaml
#
# The bucket is the only state. Submitting again runs only what is missing from it.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: overtune-
  namespace: overtune
  labels:
    app.kubernetes.io/name: overtune
spec:
  entrypoint: study
  arguments:
    parameters:
      - name: study
        description: A study file inside the image. `overtune cluster submit` runs any other.
        value: studies/full.yaml
      - name: repetitions
        description: At most this many repetitions. 0 means as many as the study has.
        value: "0"
      - name: parallelism
        description: How many two-core pods run at once.
        value: "20"
      # These two default to what k8s/configure.sh was given.
      - name: image
        valueFrom:
          configMapKeyRef: {name: overtune, key: OVERTUNE_IMAGE}
      - name: store
        valueFrom:
          configMapKeyRef: {name: overtune, key: OVERTUNE_STORE}

  # For spot nodes, set these to your provider's label and taint.
  nodeSelector: {}
  tolerations: []

  serviceAccountName: overtune-workflow
  # A failed pod stays, so that its log can be read.
  podGC:
    strategy: OnPodSuccess
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  # Argo's own two containers must meet the "restricted" standard as well.
  podSpecPatch: |
    initContainers:
      - name: init
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    containers:
      - name: wait
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  volumes:
    - name: tmp
      emptyDir: {}

  templates:
    - name: study
      steps:
        # Checks the study and the bucket, and puts each dataset into the bucket once.
        - - name: stage
            template: stage
        - - name: plan
            template: plan
        # Argo cannot take its own `parallelism` field from a parameter, so the shards are dealt out to
        # that many lanes. Shards are numbered longest first, which gives the lanes equal loads.
        - - name: lanes
            template: lane
            arguments:
              parameters:
                - {name: lane, value: "{{item}}"}
                - {name: shards, value: "{{=asInt(jsonpath(steps.plan.outputs.result, '$.shards'))}}"}
            withSequence:
              start: "1"
              end: "{{=min(asInt(workflow.parameters.parallelism), asInt(jsonpath(steps.plan.outputs.result, '$.shards')))}}"
            # The warehouse is built from whatever the shards achieved.
            continueOn: {failed: true, error: true}
        - - name: build
            template: build
        # Names the gaps, and fails the workflow if there are any.
        - - name: report
            template: report

    # Lane L of P runs the shards L, L + P, L + 2P, ... one by one. A failed shard does not stop it.
    - name: lane
      inputs:
        parameters: [{name: lane}, {name: shards}]
      parallelism: 1
      steps:
        - - name: shard
            template: shard
            arguments:
              parameters:
                - name: shard
                  value: "{{=asInt(inputs.parameters.lane) + asInt(item) * asInt(workflow.parameters.parallelism)}}/{{inputs.parameters.shards}}"
            withSequence:
              count: "{{=int((asInt(inputs.parameters.shards) - asInt(inputs.parameters.lane)) / asInt(workflow.parameters.parallelism)) + 1}}"

    # One dataset, one optimizer and a block of seeds. Each run is stored as it ends.
    - name: shard
      inputs:
        parameters: [{name: shard}]
      retryStrategy: &retry
        # Only "Always" covers evictions and deleted pods, which get the whole limit.
        retryPolicy: Always
        limit: "50"
        # Exit codes 2 and 3 (bad input, failed runs) would recur. 1 and 75 (a fault, an outage) get three tries.
        expression: >-
          !(lastRetry.exitCode in ['2', '3']) && (asInt(retries) < 2 || !(lastRetry.exitCode in ['1', '75']))
      container:
        <<: &container
          image: "{{workflow.parameters.image}}"
          imagePullPolicy: IfNotPresent
          command: [overtune]
          envFrom:
            - configMapRef: {name: overtune}
            - secretRef: {name: overtune-s3, optional: true}
          env:
            - {name: OVERTUNE_STORE, value: "{{workflow.parameters.store}}"}
          # A two-core node keeps about half a core for the system. With no CPU limit, the pod still uses both.
          # The memory limit is above that of two trials, so that a greedy trial fails and the pod does not.
          resources:
            requests: {cpu: 1400m, memory: 3Gi}
            limits: {memory: 10Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
        args:
          - run
          - --shard={{inputs.parameters.shard}}
          - --jobs=2
          - --repetitions={{workflow.parameters.repetitions}}
          - "{{workflow.parameters.study}}"

    - name: stage
      retryStrategy: *retry
      container:
        <<: *container
        args: [stage, "--repetitions={{workflow.parameters.repetitions}}", "{{workflow.parameters.study}}"]

    - name: plan
      retryStrategy: *retry
      container:
        <<: *container
        args: [plan, --json, "--repetitions={{workflow.parameters.repetitions}}", "{{workflow.parameters.study}}"]

    - name: build
      retryStrategy: *retry
      container:
        <<: *container
        args: [build]

    - name: report
      retryStrategy: *retry
      container:
        <<: *container
        args: [status, --check, "--repetitions={{workflow.parameters.repetitions}}", "{{workflow.parameters.study}}"]
