# For the binary that main.go builds. The stock one refuses it, since it lacks the driver.
providers:
  - name: reserved
    kind: custom
    driver: dedicated
    options:
      builds: [demo, stock]
auth:
  guests: true
