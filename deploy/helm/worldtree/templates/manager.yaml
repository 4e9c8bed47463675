{{- $name := include "worldtree.name" . -}}
{{- $labels := include "worldtree.labels" (list . "manager") -}}
{{- $metadata := include "worldtree.metadata" (list . "" "manager") -}}
{{- $config := include "worldtree.config" . -}}
{{- $delay := dig "shutdown" "delay" "5s" .Values.config | trimSuffix "s" | atoi -}}
{{- $spread := dig "shutdown" "spread" "10s" .Values.config | trimSuffix "s" | atoi -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata | nindent 2 }}
data:
  worldtree.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (fromYaml $labels) .Values.podLabels | toJson }}
      annotations: {{ merge (dict "checksum/config" (sha256sum $config)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "worldtree.pod" (list . "manager" .Values) | nindent 6 }}
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ ne (include "worldtree.gameNamespaces" .) "" }}
      # The delay and the spread, and 15 s for calls to finish.
      terminationGracePeriodSeconds: {{ add $delay $spread 15 | max (add $delay 20) }}
      containers:
        - name: worldtree
          image: {{ include "worldtree.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/worldtree/worldtree.yaml, --listen, ":7400", --log-level, {{ .Values.logLevel }}]
          {{- include "worldtree.confined" . | nindent 10 }}
          resources: {{ toJson .Values.resources }}
          ports:
            - {name: http, containerPort: 7400}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 9400}
            {{- end }}
          env:
            - name: WORLDTREE_URL
              value: {{ .Values.url | default (printf "http://%s.%s.svc:7400" $name .Release.Namespace) | quote }}
            {{- range list "WORLDTREE_DATABASE_URL" "WORLDTREE_REDIS_URL" "WORLDTREE_SECRET" "WORLDTREE_ACCEPTED_SECRETS" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $.Values.existingSecret }}, key: {{ . }}, optional: {{ eq . "WORLDTREE_ACCEPTED_SECRETS" }}}
            {{- end }}
            {{- range $variable, $from := .Values.secretEnv }}
            - name: {{ quote $variable }}
              valueFrom:
                secretKeyRef: {name: {{ quote $from.secret }}, key: {{ quote $from.key }}}
            {{- end }}
            {{- range $variable, $value := .Values.env }}
            - name: {{ quote $variable }}
              value: {{ quote $value }}
            {{- end }}
          # A replica answers only once it has migrated the database, which may take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          # /healthz asks no store, so their failure restarts nobody.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          volumeMounts:
            - {name: config, mountPath: /etc/worldtree, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $i, $secret := .Values.secretFiles }}
            - {name: secret-{{ $i }}, mountPath: /etc/worldtree-secrets/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- range $i, $secret := .Values.secretFiles }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 288} # 0440
        {{- end }}
---
{{ include "worldtree.budget" (list . "" "manager") }}
---
{{- $annotations := deepCopy .Values.service.annotations }}
{{- if ne .Values.ingress.kind "none" }}
{{- range list "max-connections" "max-requests" "max-pending-requests" }}
{{- $_ := merge $annotations (dict (print "projectcontour.io/" .) (int $.Values.ingress.maxConnections | toString)) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
  annotations: {{ toJson $annotations }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.service.type "LoadBalancer" }}
  externalTrafficPolicy: Local # keeps players' addresses, which the limits count by
  {{- end }}
  selector:
    {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: 7400, targetPort: http}
