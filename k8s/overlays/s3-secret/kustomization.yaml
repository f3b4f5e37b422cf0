# Your own bucket, reached with an access key. k8s/configure.sh writes the .env files.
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
secretGenerator:
  - name: overtune-s3
    envs: [secret.env]
