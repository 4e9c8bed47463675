# Lay this over docker-compose.yml to put the games behind a gateway. docs/operations/compose.md has the steps.
services:
  worldtree:
    # The games' own ports are not published, so that nobody can go round the gateway.
    ports: !override
      - ${WORLDTREE_BIND:-127.0.0.1}:7400:7400
      - ${WORLDTREE_BIND:-127.0.0.1}:20000-20049:20000-20049/tcp
      - ${WORLDTREE_BIND:-127.0.0.1}:20000-20049:20000-20049/udp

  gateway:
    build: .
    restart: unless-stopped
    # It shares the games' network, in which the ports above are published.
    network_mode: service:worldtree
    depends_on:
      worldtree: {condition: service_healthy, restart: true}
    command: [gateway, --drain, 20s]
    stop_grace_period: 30s
    environment:
      WORLDTREE_URL: http://127.0.0.1:7400
      WORLDTREE_TOKEN: ${WORLDTREE_GATEWAY_TOKEN:?put in .env a token from `worldtree token --role gateway --sub NAME`}
