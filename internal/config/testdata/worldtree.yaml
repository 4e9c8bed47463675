providers:
  - name: local
    kind: process
    region: eu-west
    dir: ./games
    host: "[2001:db8::7]"
    ports: 7600-7699
auth:
  guests: true
link_timeout: 30s
cors_origins: ["https://Play.example.com:443/"]
trusted_proxies: [10.0.0.0/8, 192.0.2.1]
limits:
  proxies_per_player: 3
