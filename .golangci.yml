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
    # Each folder is a layer; docs/architecture.md draws them. Tests may import any.
    depguard:
      rules:
        world:
          list-mode: lax
          files: ["!$test", "**/internal/world/**", "**/internal/config/**", "**/providers/*.go"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/, desc: words and decisions do no I/O}
            - {pkg: github.com/worldtree/worldtree/providers/, desc: words and decisions do no I/O}
            - {pkg: github.com/worldtree/worldtree/db, desc: words and decisions do no I/O}
            - {pkg: github.com/worldtree/worldtree/migrations, desc: words and decisions do no I/O}
            - {pkg: github.com/jackc/pgx, desc: words and decisions do no I/O}
            - {pkg: github.com/redis/go-redis, desc: words and decisions do no I/O}
          allow: [github.com/worldtree/worldtree/internal/world, github.com/worldtree/worldtree/internal/config]
        infra:
          list-mode: lax
          files: ["!$test", "**/internal/infra/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/manager, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/host, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/demo, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/testkit, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/gateway, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/providers/, desc: it is in a later layer}
        host:
          list-mode: lax
          files: ["!$test", "**/internal/host/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/manager, desc: what runs beside games has no store and no manager}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: what runs beside games has no store and no manager}
            - {pkg: github.com/worldtree/worldtree/internal/demo, desc: what runs beside games has no store and no manager}
            - {pkg: github.com/worldtree/worldtree/internal/testkit, desc: what runs beside games has no store and no manager}
            - {pkg: github.com/worldtree/worldtree/db, desc: what runs beside games has no store and no manager}
            - {pkg: github.com/worldtree/worldtree/internal/infra/postgres, desc: what runs beside games has no store and no manager}
            - {pkg: github.com/worldtree/worldtree/internal/infra/redis, desc: what runs beside games has no store and no manager}
        gateway:
          list-mode: lax
          files: ["!$test", "**/internal/gateway/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/manager, desc: a gateway holds only its token}
            - {pkg: github.com/worldtree/worldtree/internal/host, desc: it belongs to another program}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/testkit, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/db, desc: a gateway holds only its token}
            - {pkg: github.com/worldtree/worldtree/internal/infra/postgres, desc: a gateway holds only its token}
            - {pkg: github.com/worldtree/worldtree/internal/infra/redis, desc: a gateway holds only its token}
        manager:
          list-mode: lax
          files: ["!$test", "**/internal/manager/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/host, desc: it belongs to another program}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it belongs to another program}
            - {pkg: github.com/worldtree/worldtree/internal/demo, desc: it belongs to another program}
            - {pkg: github.com/worldtree/worldtree/internal/testkit, desc: it belongs to another program}
            - {pkg: github.com/worldtree/worldtree/internal/gateway, desc: it belongs to another program}
          allow: [github.com/worldtree/worldtree/internal/gateway/protocol]
        providers:
          list-mode: lax
          files: ["!$test", "**/providers/*/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/manager, desc: a provider knows the stores and no service}
            - {pkg: github.com/worldtree/worldtree/internal/cli, desc: it is in a later layer}
            - {pkg: github.com/worldtree/worldtree/internal/demo, desc: it is in a later layer}
          allow: [github.com/worldtree/worldtree/internal/manager/backend]
        contract:
          list-mode: lax
          files: ["!$test", "**/internal/**", "!**/internal/manager/providers.go", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/providers/, desc: only the wiring names a provider; use the contract}
          allow: [github.com/worldtree/worldtree/providers/hosts/protocol]
        reconcile:
          list-mode: lax
          files: ["!$test", "**/internal/manager/reconcile/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/manager/link, desc: the two meet only in the stores}
        link:
          list-mode: lax
          files: ["!$test", "**/internal/manager/link/**"]
          deny:
            - {pkg: github.com/worldtree/worldtree/internal/manager/reconcile, desc: the two meet only in the stores}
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
