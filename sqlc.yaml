version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: db/queries
    gen:
      go:
        package: db
        out: db
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        emit_empty_slices: true
        omit_unused_structs: true
        query_parameter_limit: 3
        rename:
          game_server_proxy: Proxy
          game_server_collection: Collection
          game_server_instance: Instance
          game_server_container: Container
          further: SharesContainer
          spoiled: NoNewInstances
        overrides:
          - {db_type: uuid, go_type: string}
          - {db_type: uuid, nullable: true, go_type: {type: string, pointer: true}}
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
          - {db_type: pg_catalog.int4, go_type: int}
          - {db_type: int, go_type: int}
          - {db_type: int4, go_type: int}
          - {db_type: integer, go_type: int}
          - {column: "*.state", go_type: {import: github.com/worldtree/worldtree/sdk/go/wire, type: State}}
          - {column: game_server_instances.connection, go_type: {import: github.com/worldtree/worldtree/sdk/go/wire, type: Connection, pointer: true}}
          - {column: game_server_instances.direct, go_type: {import: github.com/worldtree/worldtree/sdk/go/wire, type: Connection, pointer: true}}
          - {column: game_server_containers.ports, go_type: {type: "map[string]int"}}
          - {column: build_revisions.spec, go_type: {import: github.com/worldtree/worldtree/providers, type: Build}}
          - {column: game_server_proxies.settings, go_type: {import: github.com/worldtree/worldtree/sdk/go/wire, type: Settings}}
          - {column: proxy_views.settings, go_type: {import: github.com/worldtree/worldtree/sdk/go/wire, type: Settings}}
          - {column: proxy_views.offered_settings, go_type: {import: github.com/worldtree/worldtree/internal/world, type: Settings}}
          - {column: profiles.spec, go_type: {import: github.com/worldtree/worldtree/internal/world, type: Profile}}
          - {column: blueprint.rules, go_type: {import: github.com/worldtree/worldtree/sdk/go/wire, type: BlueprintRule, slice: true}}
