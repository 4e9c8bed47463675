# Every kind of entry, and every form of value.
x-zone: &zone {max_players: 40}
builds:
  - name: demo
    command: [worldtree, demo]
    image: example/demo:1
    env: {LOG_LEVEL: info, WORKERS: 4, DEBUG: true}
    ports: {game: 7777/udp, beacon: 12345}
    sdk: none
    warm: 0
    instances_per_container: 1
    url: "ws://{host}:{port.game}"
  - name: fleet
    image: example/demo:1
    version: 1.4
    ports: {game: 7777/tcpudp}
    sdk: agones
    health: {initial_delay: 0s, period: 5s}
    agones: {resources: {requests: {cpu: 500m}}, tolerations: [{key: games, operator: Exists}]}
  - {name: pool, registry: {attributes: {game: demo}}}
  - name: stock
    command: [./server, "{folder}", "{rcon.password}"]
    dir: /srv/stock
    ports: {game: 25565/tcp, rcon: 25575/tcp}
    wrap:
      ready: {query: true}
      players: {query: {protocol: minecraft}}
      stop: {signal: INT}
      console: {announce: "say {message}", kick: "kick {name} {reason}", rcon: rcon}
      files: {server.properties: "server-port={port.game}"}
      folder: {exclude: [logs/], snapshot_every: 0s, before_snapshot: [save-off], saved: ^Saved, after_snapshot: [save-on]}
profiles:
  - name: highlands
    build: demo
    mode: adventure
    player_created: true
    owner_uploads: false
    maps: [Cloudspire, Tundra]
    idle: 5m
    seat_hold: 120s
    start_timeout: 3m
    drain: 30s
    zones:
      - {name: cloudspire, map: Cloudspire, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 10}
      - {<<: *zone, name: bluffs, map: ZephyrBluffs, open: false}
      - {name: crypt, map: Crypt, kind: dungeon, max_players: 5}
proxies:
  - {code: main, name: The Highlands, profile: highlands, always_on: true, data: {seed: [7]}}
blueprint:
  - {build: demo, hosts: [big-*], max: 40}
