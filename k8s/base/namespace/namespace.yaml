apiVersion: v1
kind: Namespace
metadata:
  name: overtune
  labels:
    pod-security.kubernetes.io/enforce: restricted
