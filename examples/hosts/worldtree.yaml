# A manager whose games run on plain machines. README.md has the commands.
providers:
  - name: hosts
    kind: hosts
    host_timeout: 15s # a host that is silent for this long has its instances fail
auth:
  guests: true
