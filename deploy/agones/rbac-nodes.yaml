# Lets the agones provider see that a node is cordoned, and move games and spares off it. Nodes belong to no
# namespace, so this needs a ClusterRole. Set the subject's namespace to that of the manager's account, then:
#
#   kubectl apply -f rbac-nodes.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: worldtree-nodes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: worldtree-nodes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: worldtree-nodes
subjects:
  - kind: ServiceAccount
    name: worldtree
    namespace: default
