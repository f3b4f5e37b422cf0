# The app runs the image that the overlay's settings name, as the workflow does.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replacements:
  - source: {kind: ConfigMap, name: overtune, fieldPath: data.OVERTUNE_IMAGE}
    targets:
      - select: {kind: Deployment, name: overtune-app}
        fieldPaths: ["spec.template.spec.containers.[name=app].image"]
