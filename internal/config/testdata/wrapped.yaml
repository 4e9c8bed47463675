builds:
  - name: stock
    command: [./server, "{folder}", "--port={port.game}"]
    env: {PASSWORD: "{rcon.password}"}
    dir: /srv/stock
    ports: {game: 7777/udp, admin: 7778/tcp}
    wrap:
      ready: {log: 'Listening on'}
      players: {joined: '^(?P<name>\w+) joined$', left: '^(?P<name>\w+) left$'}
      stop: {signal: sigInt}
      console: {announce: 'tell {"text": "{message}"}', kick: 'kick {name} {reason}', rcon: admin}
      files:
        conf/server.cfg: |
          bind = {bind}
          rules = {map = "{map}", seats = {max_players}, motd = "{player} in ${HOME}"}
      folder:
        exclude: ["*.log", world/cache/]
        before_snapshot: [save-off, save-all]
        saved: '^Saved'
        after_snapshot: [save-on]
profiles:
  - {name: stock, build: stock, owner_uploads: true, zones: [{name: main, max_players: 8}]}
