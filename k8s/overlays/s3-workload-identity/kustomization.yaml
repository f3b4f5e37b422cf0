# Your own bucket, reached through IAM roles for service accounts. k8s/configure.sh writes settings.env.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
namespace: overtune
components: [../../components/image]
generatorOptions:
  # The workflow finds these by name.
  disableNameSuffixHash: true
configMapGenerator:
  - name: overtune
    envs: [settings.env]
    options:
      labels: {workflows.argoproj.io/configmap-type: Parameter}
replacements:
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.WORKFLOW_ROLE_ARN}
    targets:
      - select: {kind: ServiceAccount, name: overtune-workflow}
        fieldPaths: ["metadata.annotations.[eks.amazonaws.com/role-arn]"]
        options: {create: true}
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.APP_ROLE_ARN}
    targets:
      - select: {kind: ServiceAccount, name: overtune-app}
        fieldPaths: ["metadata.annotations.[eks.amazonaws.com/role-arn]"]
        options: {create: true}
