# The example's world. The command's path starts from the manager's working directory.
builds:
  - name: mine
    command: [dotnet, bin/Server.dll]
    ports: {game: 7777/tcp}
    wrap: {api: true}

profiles:
  - name: mine
    build: mine
    zones: [{name: camp, max_players: 20}]

proxies:
  - {code: mine, name: The Mine, profile: mine}
