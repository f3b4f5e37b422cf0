# Runs a study on Kubernetes, after `kubectl apply -k k8s/overlays/...` (docs/cluster.md):
#
#   argo submit argo/full_study.yaml -n overtune --watch                the full study
#   argo submit argo/full_study.yaml -n overtune -p repetitions=5 -p parallelism=4
#   argo submit argo/full_study.yaml -n overtune -p study=studies/quickstart.yaml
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
        description: How many pods run at once.
        value: "20"
      - name: analyze
        description: Which analyses follow the runs.
        enum: [all, rules, explanations, none]
        value: all
      - name: analyze_repetitions
        description: The rules and estimators are applied to at most this many repetitions. 0 means all.
        value: "10"

      # The defaults fit a node with two cores and 8 GB, beside the system's pods, the store and the app.
      - name: workers
        description: How many processes each pod runs.
        value: "2"
      - name: cpu
        description: The cores that a pod reserves. It has no limit, so it also uses its node's idle cores.
        value: 900m
      - name: memory
        description: The memory that a pod reserves, which is also its limit.
        value: 4Gi
      - name: disk
        description: The disk space that a pod reserves. A build needs up to three times the warehouse's size.
        value: 8Gi
      - name: node_selector
        description: 'The labels that a node must have, as in {cloud.google.com/gke-spot: "true"}.'
        value: "{}"
      - name: tolerations
        description: 'The taints that the pods tolerate, as in [{key: cloud.google.com/gke-spot, operator: Exists}].'
        value: "[]"

      # These default to what k8s/configure.sh was given.
      - name: image
        valueFrom:
          configMapKeyRef: {name: overtune, key: OVERTUNE_IMAGE}
      - name: pull_policy
        valueFrom:
          configMapKeyRef: {name: overtune, key: IMAGE_PULL_POLICY}
          default: IfNotPresent
      - name: store
        valueFrom:
          configMapKeyRef: {name: overtune, key: OVERTUNE_STORE}

  serviceAccountName: overtune-workflow
  # A failed pod stays, so that its log can be read. So does the last one, whose log has the findings.
  podGC:
    strategy: OnPodSuccess
    labelSelector:
      matchExpressions: [{key: overtune/keep, operator: DoesNotExist}]
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  # Quantities and selectors can take parameters only here. Argo's own two containers must meet the "restricted"
  # standard as well, and GKE Autopilot would give them large requests if they had none.
  podSpecPatch: |
    nodeSelector: {{workflow.parameters.node_selector}}
    tolerations: {{workflow.parameters.tolerations}}
    initContainers:
      - name: init
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        resources:
          requests: {cpu: 10m, memory: 64Mi, ephemeral-storage: 256Mi}
    containers:
      - name: wait
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        resources:
          requests: {cpu: 10m, memory: 64Mi, ephemeral-storage: 256Mi}
      - name: main
        imagePullPolicy: "{{workflow.parameters.pull_policy}}"
        resources:
          requests:
            cpu: "{{workflow.parameters.cpu}}"
            memory: "{{workflow.parameters.memory}}"
            ephemeral-storage: "{{workflow.parameters.disk}}"
          limits:
            memory: "{{workflow.parameters.memory}}"
  volumes:
    - name: tmp
      emptyDir: {}

  templates:
    - name: study
      dag:
        # Whatever the shards and analyses achieve is built and published. The workflow fails if a run or an
        # analysis is missing.
        failFast: false
        target: analyses publish
        tasks:
          # Checks the study and the bucket, and puts each dataset into the bucket once.
          - {name: stage, template: stage}
          - {name: plan, template: plan, depends: stage}
          - name: runs
            template: lanes
            depends: plan
            arguments: &sizes
              parameters:
                - name: shards
                  value: "{{=asInt(jsonpath(tasks.plan.outputs.result, '$.shards'))}}"
                - name: lanes
                  value: "{{=min(asInt(workflow.parameters.parallelism), asInt(jsonpath(tasks.plan.outputs.result, '$.shards')))}}"
          - name: analyses
            template: analyses
            depends: plan && (runs.Succeeded || runs.Failed || runs.Errored)
            when: "'{{workflow.parameters.analyze}}' != 'none'"
            arguments: *sizes
          - name: build
            template: build
            depends: analyses.Succeeded || analyses.Failed || analyses.Errored || analyses.Skipped
          # Puts the report and the export into the bucket, and prints the findings and the gaps.
          - {name: publish, template: publish, depends: build}

    # Argo cannot take its own `parallelism` field from a parameter, so the shards are dealt out to that many
    # lanes. Shards are numbered longest first, which gives the lanes equal loads.
    - name: lanes
      inputs: &sized
        parameters: [{name: shards}, {name: lanes}]
      steps:
        - - name: lane
            template: lane
            arguments:
              parameters:
                - {name: lane, value: "{{item}}"}
                - {name: shards, value: "{{inputs.parameters.shards}}"}
            withSequence: {start: "1", end: "{{inputs.parameters.lanes}}"}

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
        backoff: {duration: 5s, factor: 2, cap: 10m}
        # Exit codes 2 and 3 (bad input, failed runs) would recur. 1 and 75 (a fault, an outage) get three tries,
        # and so does a pod that has run out of memory.
        expression: >-
          !(lastRetry.exitCode in ['2', '3'])
          && (asInt(retries) < 2 || !(lastRetry.exitCode in ['1', '75'] || lastRetry.message contains 'OOMKilled'))
      container:
        <<: &container
          image: "{{workflow.parameters.image}}"
          command: [overtune]
          envFrom:
            - configMapRef: {name: overtune}
            - secretRef: {name: overtune-s3, optional: true}
          env:
            - {name: OVERTUNE_STORE, value: "{{workflow.parameters.store}}"}
            # Kubernetes hands this file's text to Argo, which shows it beside the exit code.
            - {name: OVERTUNE_CAUSE_FILE, value: /dev/termination-log}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
        args:
          - run
          - --shard={{inputs.parameters.shard}}
          - --jobs={{workflow.parameters.workers}}
          - --repetitions={{workflow.parameters.repetitions}}
          - "{{workflow.parameters.study}}"

    - name: analyses
      inputs: *sized
      steps:
        - - name: analyze
            template: analyze
            arguments:
              parameters: [{name: shard, value: "{{item}}/{{inputs.parameters.lanes}}"}]
            withSequence: {start: "1", end: "{{inputs.parameters.lanes}}"}

    # The study's plug-ins are trusted, since the shards have just run them.
    - name: analyze
      inputs:
        parameters: [{name: shard}]
      retryStrategy: *retry
      container:
        <<: *container
        args:
          - analyze
          - --shard={{inputs.parameters.shard}}
          - --jobs={{workflow.parameters.workers}}
          - --only={{workflow.parameters.analyze}}
          - --repetitions={{workflow.parameters.analyze_repetitions}}
          - --trust-plugins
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

    - name: publish
      metadata:
        labels: {overtune/keep: "true"}
      retryStrategy: *retry
      container:
        <<: *container
        args: [publish, "--repetitions={{workflow.parameters.repetitions}}", "{{workflow.parameters.study}}"]
