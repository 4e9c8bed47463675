# The options that the manual's examples leave out.
url: https://worlds.example.com
image: {pullSecrets: [registry]}
secretEnv:
  NAKAMA_KEY: {secret: nakama, key: session}
  HOOK_SECRET: {secret: hooks, key: backend}
secretFiles: [far]
env: {GOMEMLIMIT: 900MiB}
config:
  providers:
    - {name: main, kind: agones, namespace: games}
    - {name: trials, kind: agones, namespace: trials, wrapper_image: "mirror.example.com/worldtree:1"}
    - {name: far, kind: agones, namespace: elsewhere, kubeconfig: /etc/worldtree-secrets/far/kubeconfig}
    - {name: metal, kind: hosts}
  auth:
    issuers:
      - {name: nakama, algorithm: HS256, secret_env: NAKAMA_KEY, subject_claim: uid}
  webhooks:
    - {url: "https://backend.example.com/hooks", secret_env: HOOK_SECRET}
  limits: {joins: 5000000}
  shutdown: {delay: 20s, spread: 60s}
podLabels: {team: backend, app.kubernetes.io/component: mine}
podAnnotations: {fluentbit.io/parser: json}
nodeSelector: {pool: backend}
tolerations: [{key: backend, operator: Exists}]
ingress: {maxConnections: 2000000}
wss:
  listenIPv6: true
  nodeSelector: {pool: backend}
