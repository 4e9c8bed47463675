builds:
  - name: demo
    command: [worldtree, demo] # each host's own binary
    ports: {game: 7777/tcp}
    url: "ws://{host}:{port.game}"
    # Hosts pull a game of your own, and run its command where it is unpacked:
    # archive: {url: "https://builds.example.com/game-1.4.tar.gz", sha256: WHAT SHA256SUM PRINTS}

# Which builds each host runs. The first rule that matches a host holds.
blueprint:
  - {build: demo, max: 20}

profiles:
  - name: arena
    build: demo
    player_created: true # so that quick play may make worlds of it
    idle: 1m
    zones:
      - {name: field, map: Meadow, max_players: 40, max_shards: 2} # with a second shard, a game can move while it is played

proxies:
  - {code: lobby, name: The Lobby, profile: arena, region: eu}
