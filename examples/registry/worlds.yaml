builds:
  - name: demo
    registry: {attributes: {game: demo}} # any registered server that has these can run it
    ports: {game: 7777/tcp} # players are sent to the port that the server registered
    url: "ws://{host}:{port.game}"
    client: demo

profiles:
  - name: sandbox
    build: demo
    idle: 30s # then the world is archived, and its servers register again
    zones: # each running zone takes one server
      - {name: commons, map: Meadow, max_players: 40}
      - {name: hills, map: Hills, max_players: 40}

proxies:
  - {code: meadow, name: The Meadow, profile: sandbox}
