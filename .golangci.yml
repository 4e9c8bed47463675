version: "2"

run:
  timeout: 10m
  build-tags: [cluster]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, revive]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, os.Remove, os.RemoveAll]
    staticcheck:
      # Errors here are sentences for people, and may start with a name such as Redis.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnConstants, disableChecksOnMethods]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
    # The layers are words, plumbing, jobs, edges and assembly. Each may import its own and those
    # before it. Tests may import any.
    depguard:
      rules:
        words:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/world/**"
            - "**/internal/plan/**"
            - "**/internal/config/**"
            - "**/internal/clock/**"
            - "**/internal/batch/**"
            - "**/internal/starter/**"
            - "**/internal/version/**"
            - "**/providers/*.go"
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/, desc: words and decisions do no I/O}
            - {pkg: github.com/worldtree/worldtree/providers/, desc: words and decisions do no I/O}
            - {pkg: github.com/worldtree/worldtree/db, desc: words and decisions do no I/O}
            - {pkg: github.com/worldtree/worldtree/migrations, desc: words and decisions do no I/O}
            - {pkg: github.com/jackc/pgx, desc: words and decisions do no I/O}
            - {pkg: github.com/redis/go-redis, desc: words and decisions do no I/O}
          allow:
            - github.com/worldtree/worldtree/internal/world$
            - github.com/worldtree/worldtree/internal/plan$
            - github.com/worldtree/worldtree/internal/config$
            - github.com/worldtree/worldtree/internal/clock$
            - github.com/worldtree/worldtree/internal/batch$
        plumbing:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/store/**"
            - "**/internal/socket/**"
            - "**/internal/cache/**"
            - "**/internal/backend/**"
            - "**/internal/seats/**"
            - "**/internal/bus/**"
            - "**/internal/auth/**"
            - "**/internal/quota/**"
            - "**/internal/runner/**"
            - "**/internal/proctree/**"
            - "**/internal/sidecar/**"
            - "**/internal/archive/**"
            - "**/internal/chunk/**"
            - "**/internal/snapshot/**"
            - "**/internal/folder/**"
            - "**/internal/disk/**"
            - "**/internal/wrapper/**"
            - "**/internal/local/**"
            - "**/internal/child/**"
            - "**/internal/outbound/**"
            - "**/internal/gamequery/**"
            - "**/internal/rcon/**"
            - "**/internal/metrics/**"
            - "**/internal/teststores/**"
            - "**/providers/*/**"
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/catalog, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/collections, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/saves, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/party, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/join, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/link, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/events, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/overview, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/quickplay, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/retention, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/webhooks, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/reconcile, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/api, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/agent, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/demo, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/bots, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/checkgame, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/server, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/dev, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/doctor, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/worldtest, desc: it is in a later layer}
        jobs:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/catalog/**"
            - "**/internal/collections/**"
            - "**/internal/saves/**"
            - "**/internal/party/**"
            - "**/internal/join/**"
            - "**/internal/link/**"
            - "**/internal/events/**"
            - "**/internal/overview/**"
            - "**/internal/quickplay/**"
            - "**/internal/retention/**"
            - "**/internal/webhooks/**"
            - "**/internal/reconcile/**"
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/api, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/agent, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/demo, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/bots, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/checkgame, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/server, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/dev, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/doctor, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/worldtest, desc: it is in a later layer}
        edges:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/api/**"
            - "**/internal/agent/**"
            - "**/internal/demo/**"
            - "**/internal/bots/**"
            - "**/internal/checkgame/**"
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/server, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/dev, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/doctor, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/worldtest, desc: it is in a later layer}
        reconcile:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/reconcile/**"
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/link, desc: the two meet only in the stores}
        link:
          list-mode: lax
          files:
            - "!$test"
            - "**/internal/link/**"
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/reconcile, desc: the two meet only in the stores}
        sdk:
          list-mode: strict
          files: ["!$test", "**/sdk/go/**"]
          allow: [$gostd, github.com/coder/websocket, github.com/worldtree/worldtree/sdk/go]
  exclusions:
    generated: lax
    rules:
      - linters: [errcheck]
        text: '\.(Close|CloseNow|Rollback)` is not checked'
      - linters: [bodyclose]
        path: _test\.go
      # The WebSocket library owns the body of its handshake.
      - linters: [bodyclose]
        source: websocket\.Dial

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/worldtree/worldtree]
