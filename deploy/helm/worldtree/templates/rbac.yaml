{{- $name := include "worldtree.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "worldtree.metadata" (list . "" "manager") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- if .Values.rbac.create }}
{{- /* Releases of one name in two namespaces may share a game namespace. */}}
{{- $role := printf "%s.%s" $name .Release.Namespace }}
{{- range include "worldtree.gameNamespaces" . | splitList " " | compact }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote . }}
  labels:
    {{- include "worldtree.labels" (list $ "manager") | nindent 4 }}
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
  name: {{ $role }}
  namespace: {{ quote . }}
  labels:
    {{- include "worldtree.labels" (list $ "manager") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- if and .Values.rbac.create .Values.rbac.nodes (include "worldtree.gameNamespaces" .) }}
{{- $role := printf "%s.%s" $name .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "worldtree.labels" (list $ "manager") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "worldtree.labels" (list $ "manager") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
