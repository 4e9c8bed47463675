builds:
  - name: demo
    command: [worldtree, demo, "--port={port.game}"]
    env: {LOG_LEVEL: info, WORKERS: 04, DEBUG: yes}
    ports: {game: 7777/udp, beacon: 12345/tcp}
profiles:
  - name: highlands
    build: demo
    player_created: true
    maps: [Cloudspire, Tundra]
    idle: 0s
    zones:
      - name: cloudspire
        map: Cloudspire
        max_players: 40
        soft_cap: 30
        min_shards: 2
      - {name: bluffs, max_players: 40, open: false}
      - {name: crypt, kind: dungeon, max_players: 5}
proxies:
  - code: main
    name: Île d'Or 🌲
    profile: highlands
    password: 007
    public: false
    data: {z: 123456789012345678901234567890, a: [1.50, null, "<b>"]}
