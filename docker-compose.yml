# One worldtree with its PostgreSQL and Redis. Games run inside worldtree's container and end with
# it, so archive their collections before you stop it.
#
#   printf 'WORLDTREE_SECRET=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 16) > .env
#   docker compose up --build --wait
#   export WORLDTREE_TOKEN=$(docker compose exec -T worldtree worldtree token --role admin --sub me)
#   docker compose exec -e WORLDTREE_TOKEN worldtree worldtree apply -f /etc/worldtree/worlds.yaml
#
# To let other machines play, set WORLDTREE_BIND=0.0.0.0, and `host` in deploy/compose/worldtree.yaml.
name: worldtree

services:
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: worldtree
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password of letters and digits in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new cluster answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, worldtree]
      interval: 2s
      retries: 30

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # Redis is a cache that refills itself, so nothing goes to disk.
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  worldtree:
    build: .
    restart: unless-stopped
    init: true
    # The process provider belongs to one machine, so a new container must keep the name.
    hostname: worldtree
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    environment:
      WORLDTREE_DATABASE_URL: postgres://worldtree:${POSTGRES_PASSWORD}@postgres/worldtree?sslmode=disable
      WORLDTREE_REDIS_URL: redis://redis:6379
      WORLDTREE_SECRET: ${WORLDTREE_SECRET:?put 32 or more random characters in .env}
      WORLDTREE_URL: http://127.0.0.1:7400
    ports:
      - ${WORLDTREE_BIND:-127.0.0.1}:7400:7400
      - ${WORLDTREE_BIND:-127.0.0.1}:7500-7549:7500-7549/tcp
      - ${WORLDTREE_BIND:-127.0.0.1}:7500-7549:7500-7549/udp
    volumes:
      - ./deploy/compose/worldtree.yaml:/etc/worldtree/worldtree.yaml:ro
      - ./examples/worlds.yaml:/etc/worldtree/worlds.yaml:ro
      - games:/var/lib/worldtree
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:7400/readyz"]
      interval: 5s
      retries: 12

volumes:
  postgres:
  games:
