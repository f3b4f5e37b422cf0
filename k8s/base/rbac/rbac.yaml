# A workflow's pods only report their results to Argo.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: overtune-workflow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: overtune-workflow
rules:
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: overtune-workflow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: overtune-workflow}
subjects:
  - {kind: ServiceAccount, name: overtune-workflow}
---
# For people who use `overtune cluster`. Nobody is bound to it until you do so.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: overtune-user
rules:
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods, pods/log, services, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts]
    resourceNames: [overtune, overtune-s3, overtune-workflow]
    verbs: [get]
  # Lets `overtune cluster check` ask what the pods may do.
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
