# A game that needs only an HTTP client. Run `worldtree dev -f worlds.yaml` in this folder.
builds:
  - name: digger
    command: [node, server.mjs]
    ports: {game: 7777/tcp}
    url: "{host}:{port.game}"
    wrap: {api: true}

profiles:
  - name: digger
    build: digger
    zones: [{name: mine, max_players: 40}]

proxies:
  - {code: mine, name: The Mine, profile: digger}
