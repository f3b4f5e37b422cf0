# A bucket in a SeaweedFS server inside the cluster. k8s/configure.sh writes the .env files.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base, seaweedfs.yaml]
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
replacements:
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.SEAWEEDFS_IMAGE}
    targets:
      - select: {kind: Deployment, name: seaweedfs}
        fieldPaths: ["spec.template.spec.containers.[name=seaweedfs].image"]
