{{- with .Values.gateway }}
{{- if .enabled }}
{{- $labels := include "worldtree.labels" (list $ "gateway") -}}
{{- $tls := include "worldtree.tlsSecret" (list $ "-gateway" .tls) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "worldtree.metadata" (list $ "-gateway" "gateway") | nindent 2 }}
spec:
  # The new Pod runs beside the one that drains, and takes each port as that frees it.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
    spec:
      {{- omit (fromYaml (include "worldtree.pod" (list $ "gateway" .))) "topologySpreadConstraints" | toYaml | nindent 6 }}
      # No Service can hold a range of ports, and the gateway must see players' own addresses.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add .drainSeconds 10 }}
      containers:
        - name: gateway
          image: {{ printf "%s:%s" $.Values.image.repository (.imageTag | default $.Values.image.tag) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - gateway
            - --drain={{ int .drainSeconds }}s
            {{- if $tls }}
            - --tls-cert=/etc/worldtree-tls/tls.crt
            - --tls-key=/etc/worldtree-tls/tls.key
            {{- end }}
            {{- range .args }}
            - {{ quote . }}
            {{- end }}
          {{- include "worldtree.confined" $ | nindent 10 }}
          resources: {{ toJson .resources }}
          env:
            - name: WORLDTREE_URL
              value: {{ printf "http://%s.%s.svc:7400" (include "worldtree.name" $) $.Release.Namespace | quote }}
            - name: WORLDTREE_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote .tokenSecret }}, key: WORLDTREE_TOKEN}
          {{- if $tls }}
          volumeMounts:
            - {name: tls, mountPath: /etc/worldtree-tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ quote $tls }}, defaultMode: 288} # 0440
          {{- end }}
{{- if $tls }}
---
{{ include "worldtree.certificate" (list $ "-gateway" "gateway" .tls (urlParse (dig "gateway" "websocket_url" "" $.Values.config | default "")).hostname) }}
{{- end }}
{{- end }}
{{- end }}
