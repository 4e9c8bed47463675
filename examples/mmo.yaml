# A whole MMO in one proxy, with islands that players make, played with the demo game.
#
#   worldtree dev -f examples/mmo.yaml
#   worldtree play main                # walk about, and `go ZONE`
#   worldtree bots main -n 500         # fill it
#   worldtree collections show main    # watch it grow and shrink
#
# The same file runs on Agones: see agones/worldtree.yaml.

builds:
  - name: demo
    command: [worldtree, demo]
    image: example/demo:1 # for Agones; on a laptop the command runs as a process
    sdk: agones
    warm: 3 # games that are started ahead of need
    ports: {game: 7777/tcpudp, beacon: 12345/udp}
    url: "ws://{host}:{port.game}"
    client: demo # the web page can play it

profiles:
  - name: highlands
    build: demo
    mode: adventure
    realm: skylands # the worlds of one realm share characters
    player_saves: import # if this profile has been played without a realm, each save becomes a character
    idle: 15s # an empty shard above min_shards stops after this long; a real world would wait minutes
    seat_hold: 30s # how long a dropped player's seat waits for them
    zones:
      # New players start in the first area. An area gains a shard when all it has reach soft_cap,
      # which leaves seats for friends and for players who come back.
      - {name: cloudspire, map: Cloudspire, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 20}
      - {name: plateau, map: AuroraPlateau, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 10}
      - {name: village, map: SoaringSummitVillage, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 10}
      - {name: valley, map: SylphideValley, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 10}
      - {name: highlands, map: WindcallerHighlands, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 10}
      - {name: bluffs, map: ZephyrBluffs, max_players: 40, soft_cap: 30, min_shards: 1, max_shards: 10}
      # Each player or party gets an instance of its own.
      - {name: crypt, map: Crypt, kind: dungeon, max_players: 5}

  # A player's own world. It sleeps until somebody joins it or travels there.
  - name: island
    build: demo
    mode: creative
    realm: skylands
    player_created: true
    idle: 15s
    seat_hold: 30s
    zones:
      - {name: shore, map: Island, max_players: 8}

proxies:
  - code: main
    name: The Highlands
    description: Six areas and a dungeon, always on.
    profile: highlands
    always_on: true
