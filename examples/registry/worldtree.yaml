# A manager that starts no games: they register themselves. README.md has the commands.

providers:
  - name: pool
    kind: registry
    region: local # for servers that name none
    callback_networks: [127.0.0.1/32] # the only addresses that are called back

auth:
  guests: true
