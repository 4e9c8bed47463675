# The worlds that `worldtree dev` serves. Load your own with `worldtree apply -f FILE`.

# A build says how to run a game.
builds:
  - name: demo
    command: [worldtree, demo] # `worldtree` means this binary
    ports: {game: 7777/tcp} # the game is told its real port in PORT_GAME
    url: "ws://{host}:{port.game}" # what players connect to
    client: demo # the web page can play it; give your own game a launch_url instead

# A profile is a kind of world.
profiles:
  - name: sandbox
    build: demo
    mode: creative
    player_created: true # players may make worlds of it
    maps: [Meadow, Forest, Tundra, Dunes] # a world may choose one
    idle: 5m # an empty world is archived after this long
    zones: # new players start in the first; gates lead to the others
      - {name: commons, map: Meadow, max_players: 40}
      - {name: hills, map: Hills, max_players: 40} # wakes when somebody goes there
      - {name: cave, map: Cave, kind: dungeon, max_players: 5} # private to a player or party

# A proxy is a world as players see it. It sleeps until somebody joins.
proxies:
  - code: meadow
    name: The Meadow
    description: Open to all. What you place here stays.
    profile: sandbox
  - code: hideout
    name: The Hideout
    description: Listed, but it takes a password.
    profile: sandbox
    map: Forest
    password: swordfish
