# All that the agones provider may do, in the namespace of the game servers:
#
#   kubectl apply -n NAMESPACE -f rbac.yaml
#
# If the manager runs in another namespace, add that namespace to the binding's subject.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: worldtree
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: worldtree
rules:
  - apiGroups: [agones.dev]
    resources: [fleets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [get, list, watch, delete]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [get, create, patch, delete]
  - apiGroups: [allocation.agones.dev]
    resources: [gameserverallocations]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: worldtree
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: worldtree
subjects:
  - kind: ServiceAccount
    name: worldtree
