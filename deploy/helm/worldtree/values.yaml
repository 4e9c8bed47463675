# docs/operations/kubernetes.md explains these, docs/gateway.md the gateway, and docs/operations/wss.md the last section.

# Required. No image is published: build the Dockerfile, and push it to your own registry.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets

# Required. A Secret with the keys WORLDTREE_DATABASE_URL, WORLDTREE_REDIS_URL and WORLDTREE_SECRET,
# and during a rotation WORLDTREE_ACCEPTED_SECRETS.
existingSecret: ""
# More variables from Secrets, for issuers, webhooks and S3: {NAKAMA_KEY: {secret: nakama, key: session}}
secretEnv: {}
# Secrets whose keys become files in /etc/worldtree-secrets/NAME, such as a kubeconfig or a store's CA.
secretFiles: []
# Variables that are not secret, such as GOMEMLIMIT.
env: {}

# This is worldtree.yaml, but for metrics_listen, which metrics.enabled sets.
config:
  # An agones provider with no kubeconfig gets a Role in its namespace. Its wrapper_image defaults to the image above.
  providers:
    - {name: cluster, kind: agones, namespace: default}
  # The networks of the ingress controller's Pods. Required with an ingress.
  trusted_proxies: []
  # In whole seconds. The Pods' grace period follows them.
  shutdown: {delay: 5s, spread: 10s}

# Where game servers reach the manager. The default is the Service, which only this cluster reaches.
url: ""
logLevel: info

replicas: 2
resources:
  requests: {cpu: 250m, memory: 256Mi}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

serviceAccount:
  annotations: {}
rbac:
  create: true
  # A ClusterRole to list and watch nodes, with which an agones provider moves games off a cordoned one.
  nodes: true
service:
  type: ClusterIP
  annotations: {}

metrics:
  enabled: false
  serviceMonitor:
    enabled: false
    interval: 15s
    labels: {} # what your Prometheus selects by

ingress:
  kind: none # or Ingress, or Contour's HTTPProxy
  host: ""
  className: ""
  annotations: {}
  # What each of Contour's Envoys may hold open. Its own default is 1,024.
  maxConnections: 100000
  # Name a Secret that exists, or a cert-manager issuer. With neither, it serves plain HTTP.
  tls:
    secret: ""
    issuer: {name: "", kind: ClusterIssuer}

# Annotates the ingress and wss's Service.
externalDNS:
  enabled: false
  ttl: 60

# A gateway on each of some nodes, in the node's own network. config.gateway says how players reach them.
gateway:
  enabled: false
  # Required. A Secret whose key WORLDTREE_TOKEN has the role gateway.
  tokenSecret: ""
  # The default is image.tag. Set it to upgrade the manager without draining the gateways.
  imageTag: ""
  # The certificate for config.gateway.websocket_url: a Secret that exists, or a cert-manager issuer.
  tls:
    secret: ""
    issuer: {name: "", kind: ClusterIssuer}
  # How long a Pod that is being replaced keeps its connections.
  drainSeconds: 3600
  # More flags, such as --opens-per-minute=1200.
  args: []
  resources:
    requests: {cpu: 500m, memory: 256Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# An nginx that takes browsers' wss:// to game servers, for an installation with no gateway.
wss:
  enabled: false
  domain: "" # it answers for *.DOMAIN
  # All that it may reach: the game nodes' networks, and Agones's range, such as {min: 7000, max: 8000}.
  networks: []
  ports: {}
  # A wildcard certificate: a Secret that exists, or a cert-manager issuer that solves DNS-01.
  tls:
    secret: ""
    issuer: {name: "", kind: ClusterIssuer}
  # Its stop signal must be SIGQUIT, as this one's is.
  image: nginx:1.28-alpine
  replicas: 2
  workers: 2 # each holds up to 10,000 sockets
  listenIPv6: false
  # How long a Pod that is being replaced keeps its sockets.
  drainSeconds: 3600
  service:
    type: LoadBalancer
    annotations: {}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
