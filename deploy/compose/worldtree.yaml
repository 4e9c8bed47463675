# The installation that docker-compose.yml runs.
providers:
  - name: local
    kind: process
    region: local
    dir: /var/lib/worldtree/run
    host: 127.0.0.1   # the address at which players reach this machine
    bind: 0.0.0.0     # Docker forwards to the container's own address, not to its loopback
    ports: 7500-7549  # the range that docker-compose.yml publishes
auth:
  guests: true        # anybody who can reach the API can play
shutdown: {delay: 0s, spread: 0s}  # there is no other replica to hand over to
metrics_listen: ":9400"  # for Prometheus; the port is not published
gateway:              # for docker-compose.gateway.yml
  host: 127.0.0.1     # the address at which players reach this machine
  ports: 20000-20049  # the range that it publishes
  websocket_url: ws://127.0.0.1:20049
