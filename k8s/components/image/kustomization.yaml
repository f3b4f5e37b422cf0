# The app runs the image that the overlay's settings name, as the workflow does.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replacements:
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.OVERTUNE_IMAGE}
    targets:
      - select: {kind: Deployment, name: overtune-app}
        fieldPaths: ["spec.template.spec.containers.[name=app].image"]
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.IMAGE_PULL_POLICY}
    targets:
      - select: {kind: Deployment, name: overtune-app}
        fieldPaths: ["spec.template.spec.containers.[name=app].imagePullPolicy"]
  # Each call of configure.sh restarts the app, which then has the new settings and the image that the tag now names.
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.CONFIGURATION_ID}
    targets:
      - select: {kind: Deployment, name: overtune-app}
        fieldPaths: [spec.template.metadata.annotations.configuration]
        options: {create: true}
