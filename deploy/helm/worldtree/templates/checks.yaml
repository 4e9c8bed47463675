{{/* What the schema cannot say, or cannot give a remedy for. */}}
{{- with .Values }}
{{- $_ := required "image.repository is missing; no image is published, so build the Dockerfile and name where you pushed it" .image.repository }}
{{- $_ = required "image.tag is missing; name the tag that you pushed" .image.tag }}
{{- $_ = required "existingSecret is missing; name a Secret with WORLDTREE_DATABASE_URL, WORLDTREE_REDIS_URL and WORLDTREE_SECRET" .existingSecret }}

{{- range concat (keys .env) (keys .secretEnv) }}
{{- if has . (list "WORLDTREE_DATABASE_URL" "WORLDTREE_REDIS_URL" "WORLDTREE_SECRET" "WORLDTREE_ACCEPTED_SECRETS" "WORLDTREE_URL") }}
{{- fail (printf "%s comes from existingSecret or url; remove it from env and secretEnv" .) }}
{{- else if and (hasKey $.Values.env .) (hasKey $.Values.secretEnv .) }}
{{- fail (printf "%s is in both env and secretEnv; remove one" .) }}
{{- end }}
{{- end }}

{{- range concat (dig "auth" "issuers" list .config) (.config.webhooks | default list) }}
{{- if and .secret_env (not (hasKey $.Values.secretEnv .secret_env)) }}
{{- fail (printf "config names the secret_env %s, which secretEnv lacks; add %s: {secret: NAME, key: KEY} there" .secret_env .secret_env) }}
{{- end }}
{{- end }}

{{- range .config.providers }}
{{- if eq .kind "process" }}
{{- fail "a process provider's games would end with each Pod; use agones, hosts or registry" }}
{{- else if and .kubeconfig (not $.Values.url) }}
{{- fail "url is missing; games in another cluster cannot reach the Service, so give the manager's outside address" }}
{{- end }}
{{- end }}

{{- if and .metrics.serviceMonitor.enabled (not .metrics.enabled) }}
{{- fail "metrics.serviceMonitor has nothing to read; set metrics.enabled too" }}
{{- end }}

{{- if ne .ingress.kind "none" }}
{{- $_ = required "ingress.host is missing; give the name that players use" .ingress.host }}
{{- if not .config.trusted_proxies }}
{{- fail "config.trusted_proxies is empty, so all players would share the limits of one address; list the network of the ingress controller's Pods" }}
{{- end }}
{{- else if .ingress.host }}
{{- fail "ingress.host does nothing while ingress.kind is none; set that to Ingress or HTTPProxy" }}
{{- end }}

{{- if (.gateway).enabled }}
{{- $_ = required "config.gateway.host is missing; give the name at which players reach the gateways' nodes" (.config.gateway).host }}
{{- $_ = required "gateway.tokenSecret is missing; name a Secret whose WORLDTREE_TOKEN is from `worldtree token --role gateway --sub NAME`" .gateway.tokenSecret }}
{{- if and (or .gateway.tls.secret .gateway.tls.issuer.name) (not (regexMatch "^wss://.+:[0-9]{4,5}/?$" (.config.gateway.websocket_url | default ""))) }}
{{- fail "the gateway's Pods cannot open a port below 1024; give config.gateway.websocket_url a higher one, such as wss://play.example.com:8443" }}
{{- end }}
{{- end }}

{{- if .wss.enabled }}
{{- $_ = required "wss.domain is missing; give the domain of the wildcard certificate, such as play.example.com" .wss.domain }}
{{- if not (or .wss.tls.secret .wss.tls.issuer.name) }}
{{- fail "wss.tls is missing; name the Secret of a wildcard certificate, or a cert-manager issuer" }}
{{- else if not .wss.networks }}
{{- fail "wss.networks is empty, so nginx would refuse everybody; list the game nodes' networks" }}
{{- else if not (and .wss.ports.min .wss.ports.max (le (int .wss.ports.min) (int .wss.ports.max))) }}
{{- fail "wss.ports needs a min, and a max that is no lower; give Agones's range, by default {min: 7000, max: 8000}" }}
{{- end }}
{{- range $owner, $ports := dict "etcd" (list 2379 2381) "the API server" (list 6443 6443) "the kubelet and its neighbours" (list 10248 10259) "NodePorts" (list 30000 32767) }}
{{- if and (le (int $.Values.wss.ports.min) (last $ports)) (ge (int $.Values.wss.ports.max) (first $ports)) }}
{{- fail (printf "wss.ports would open the ports of %s (%d-%d) to everybody; give only the games' range" $owner (first $ports) (last $ports)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
