# Prometheus rules for worldtree. An installation is the replicas that share a job, and a namespace if they have one.
groups:
  - name: worldtree
    rules:
      - alert: WorldtreeDown
        expr: |-
          absent(worldtree_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica answers on metrics_listen."
          description: "Check that the replicas run, and that metrics_listen is set to an address that Prometheus can reach."
      - alert: WorldtreeReplicaDown
        expr: |-
          up == 0 and on (namespace, job, instance) max_over_time(worldtree_build_info[1h])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Replica {{ $labels.instance }} does not answer."
          description: "Its games move to the other replicas by themselves; read the end of its log, and start it again."
      - alert: WorldtreeStoreDown
        expr: |-
          min by (namespace, job, store) (worldtree_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A replica cannot use {{ $labels.store }}."
          description: "Restore the store or the way to it, and restart nothing: games go on, and the replicas recover by themselves."
      - alert: WorldtreeJoinsFailing
        expr: |-
          sum by (namespace, job) (rate(worldtree_joins_total{outcome="failed"}[2m]))
            / sum by (namespace, job) (rate(worldtree_joins_total[2m])) > 0.02
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of joins fail."
          description: "Check both stores, and read the error in the log lines whose outcome is unavailable or internal."
      - alert: WorldtreeJoinsSlow
        expr: |-
          histogram_quantile(0.99, sum by (namespace, job, le) (rate(worldtree_join_duration_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One join in a hundred takes over {{ $value | humanizeDuration }} to be answered."
          description: "Add replicas if their processors are busy, and otherwise look at the load on Redis."
      - alert: WorldtreeSeatsSlow
        expr: |-
          histogram_quantile(0.9, sum by (namespace, job, le) (rate(worldtree_time_to_seat_seconds_bucket[5m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One player in ten waits over {{ $value | humanizeDuration }} for a seat."
          description: "Read the queues' reasons in the console: raise max_players or max_shards for full, and keep more games warm for starting."
      - alert: WorldtreeQueueStuck
        expr: |-
          max by (namespace, job) (worldtree_installation_queued_players) > 10
            and sum by (namespace, job) (rate(worldtree_admissions_total{outcome="ok"}[2m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} players wait, and no game admits anybody."
          description: "Read the queues' reasons in the console, run worldtree doctor, and check that players can reach the games' ports."
      - alert: WorldtreeNoCapacity
        expr: |-
          max by (namespace, job, provider) (worldtree_installation_containers_waiting) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} containers wait for room on {{ $labels.provider }}."
          description: "Add hosts, ports or registered servers, or raise the Fleet's maximum."
      - alert: WorldtreeCapacityLow
        expr: |-
          max by (namespace, job, provider) (worldtree_installation_containers)
            / (max by (namespace, job, provider) (worldtree_installation_capacity) > 0) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Provider {{ $labels.provider }} is {{ $value | humanizePercentage }} full."
          description: "Add room before players have to queue."
      - alert: WorldtreeProviderDown
        expr: |-
          min by (namespace, job, provider) (worldtree_provider_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Provider {{ $labels.provider }} does not list its containers."
          description: "Run worldtree doctor, which checks its address and permissions; running games go on meanwhile."
      - alert: WorldtreeStartsFailing
        expr: |-
          sum by (namespace, job) (increase(worldtree_instance_failures_total{phase="starting"}[10m])) > 3
            and sum by (namespace, job) (increase(worldtree_instance_failures_total{phase="starting"}[10m]))
            > 0.2 * sum by (namespace, job) (increase(worldtree_instance_starts_total[10m]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Over a fifth of new instances never become ready."
          description: "Read the reason in the log's \"instance failed\" lines, and apply the earlier build if a new one is at fault."
      - alert: WorldtreeGamesCrashing
        expr: |-
          sum by (namespace, job) (increase(worldtree_instance_failures_total{phase="running"}[10m]))
            > 3 + 0.02 * max by (namespace, job) (worldtree_installation_instances{state="ready"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} running instances have failed in ten minutes."
          description: "Read the reason in the log's \"instance failed\" lines, and see whether they share a build or a host."
      - alert: WorldtreeRolloutStalled
        expr: |-
          sum by (namespace, job) (increase(worldtree_rollout_stalls_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A build's new revision does not start, so the last good one is serving."
          description: "Read the failure in GET /v1/builds, and apply a mended build."
      - alert: WorldtreeSavesFailing
        expr: |-
          sum by (namespace, job) (rate(worldtree_saves_total{outcome=~"unavailable|internal"}[2m]))
            / sum by (namespace, job) (rate(worldtree_saves_total[2m])) > 0.01
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of saves fail."
          description: "Check PostgreSQL's disk and load, and stop no game until saves succeed again."
      - alert: WorldtreeSavesLost
        expr: |-
          sum by (namespace, job) (increase(worldtree_instances_unsaved_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "An instance has ended without its last save."
          description: "Read the reason in the log's \"instance ended unsaved\" lines, and raise the limit or the drain that it names."
      - alert: WorldtreeLinksDown
        expr: |-
          max by (namespace, job) (worldtree_installation_instances_unlinked)
            > 0.1 * max by (namespace, job) (worldtree_installation_instances{state="ready"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ready instances have no link, so nobody can join them."
          description: "Check that games can reach WORLDTREE_URL, and that the balancer keeps WebSockets open."
      - alert: WorldtreeGatewaysGone
        expr: |-
          sum by (namespace, job) (worldtree_gateways) == 0
            and max by (namespace, job) (max_over_time(worldtree_gateways[1d])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No gateway is linked, so nobody new reaches the worlds that are behind one."
          description: "Start the gateways again, or read in their logs why they cannot reach WORLDTREE_URL."
      - alert: WorldtreeGatewayFull
        expr: |-
          sum by (namespace, job) (rate(worldtree_gateway_drops_total{reason="overloaded"}[2m])) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Gateways have no room for {{ $value | humanize }} clients a second."
          description: "Look for a flood, and otherwise add gateways or raise their --max-connections."
      - alert: WorldtreeShedding
        expr: |-
          sum by (namespace, job, class) (rate(worldtree_shed_total{class!="calls_per_player"}[2m])) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} calls a second of the class {{ $labels.class }} find no room."
          description: "Add replicas, or raise that limit if the replicas and the stores have time to spare."
      - alert: WorldtreeLoopBehind
        expr: |-
          histogram_quantile(0.9, sum by (namespace, job, le) (rate(worldtree_loop_lag_seconds_bucket[5m]))) > 5
            or max by (namespace, job) (worldtree_installation_proxies_due) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The loop is behind, so games start and stop late."
          description: "Look at PostgreSQL's load if passes are slow, and otherwise add replicas."
      - alert: WorldtreeErrors
        expr: |-
          sum by (namespace, job) (increase(worldtree_errors_total[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "The manager has logged {{ $value | humanize }} faults of its own in ten minutes."
          description: "Read the log's lines at the level ERROR, and report them if they are not about your set-up."
      - alert: WorldtreeFilesLow
        expr: |-
          process_open_fds / process_max_fds > 0.8 and on (namespace, job, instance) worldtree_build_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replica {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its file descriptors."
          description: "Raise its ulimit -n, or add replicas."
