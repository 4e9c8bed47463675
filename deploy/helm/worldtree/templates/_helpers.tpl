{{/* The name leaves room for the longest suffix, -metrics. */}}
{{- define "worldtree.name" -}}
{{- if hasPrefix "worldtree" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ printf "worldtree-%s" .Release.Name | trunc 55 | trimSuffix "-" }}
{{- end -}}
{{- end }}

{{/* Takes (list $ COMPONENT). It holds no version, so that a new chart alone replaces no Pod. */}}
{{- define "worldtree.labels" -}}
app.kubernetes.io/name: worldtree
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ SUFFIX COMPONENT). */}}
{{- define "worldtree.metadata" -}}
name: {{ include "worldtree.name" (first .) }}{{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "worldtree.labels" (list (first .) (last .)) | nindent 2 }}
{{- end }}

{{- define "worldtree.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end }}

{{- define "worldtree.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- range $config.providers -}}
{{- if and (eq .kind "agones") (not .wrapper_image) }}{{ $_ := set . "wrapper_image" (include "worldtree.image" $) }}{{ end -}}
{{- end -}}
{{- if .Values.metrics.enabled }}{{ $_ := set $config "metrics_listen" ":9400" }}{{ end -}}
{{ toYaml $config }}
{{- end }}

{{/* The namespaces of this cluster in which games run, separated by spaces. */}}
{{- define "worldtree.gameNamespaces" -}}
{{- $found := list -}}
{{- range .Values.config.providers -}}
{{- if and (eq .kind "agones") (not .kubeconfig) }}{{ $found = append $found (.namespace | default "default") }}{{ end -}}
{{- end -}}
{{ uniq $found | join " " }}
{{- end }}

{{/* What all Pods have. Takes (list $ COMPONENT VALUES). */}}
{{- define "worldtree.pod" -}}
{{- $labels := include "worldtree.labels" (initial .) -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- $labels | nindent 8 }}
  {{- end }}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (last .) "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ toYaml (dict $key $value) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "worldtree.confined" -}}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes (list $ SUFFIX COMPONENT). */}}
{{- define "worldtree.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "worldtree.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # While a store is unreachable no replica is ready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "worldtree.labels" (list (first .) (last .)) | nindent 6 }}
{{- end }}

{{/* The Secret that holds a certificate, or nothing. Takes (list $ SUFFIX TLS). */}}
{{- define "worldtree.tlsSecret" -}}
{{- if (last .).secret -}}
{{ (last .).secret }}
{{- else if (last .).issuer.name -}}
{{ include "worldtree.name" (first .) }}{{ index . 1 }}-tls
{{- end -}}
{{- end }}

{{/* cert-manager ignores an HTTPProxy and a Service, so all get a Certificate. Takes (list $ SUFFIX COMPONENT TLS NAME). */}}
{{- define "worldtree.certificate" -}}
{{- $tls := index . 3 -}}
{{- if $tls.issuer.name -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "worldtree.metadata" (slice . 0 3) | nindent 2 }}
spec:
  secretName: {{ include "worldtree.tlsSecret" (list (first .) (index . 1) $tls) | quote }}
  dnsNames: [{{ last . | quote }}]
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {{ toJson $tls.issuer }}
{{- end -}}
{{- end }}

{{/* Annotations as JSON, under both the prefixes that external-dns has had. Takes (list $ NAME). */}}
{{- define "worldtree.dns" -}}
{{- $dns := (first .).Values.externalDNS -}}
{{- $name := last . -}}
{{- $annotations := dict -}}
{{- if $dns.enabled -}}
{{- range list "external-dns.alpha.kubernetes.io" "external-dns.kubernetes.io" -}}
{{- $_ := set $annotations (print . "/hostname") $name -}}
{{- $_ = set $annotations (print . "/ttl") (int $dns.ttl | toString) -}}
{{- end -}}
{{- end -}}
{{ toJson $annotations }}
{{- end }}
