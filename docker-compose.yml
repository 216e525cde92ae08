# Three replicas behind HAProxy, on one Redis:  docker compose up --build --wait
# It answers on http://127.0.0.1:8080 with the offline demo model. See docs/deploy.md.
name: bursar

services:
  bursar:
    build: .
    image: bursar:local
    pull_policy: build
    deploy:
      replicas: 3
    environment:
      BURSAR_CONFIG: /etc/bursar/bursar.yaml
      BURSAR_DAILY_CAP: ${BURSAR_DAILY_CAP:-5} # US dollars; a hard cap
      BURSAR_MODEL: ${BURSAR_MODEL:-}
    env_file:
      - {path: .env, required: false} # providers' keys
    volumes:
      - ./deploy/compose/bursar.yaml:/etc/bursar/bursar.yaml:ro
    depends_on:
      redis: {condition: service_healthy}
    stop_grace_period: 80s # drainTimeout, 15s of last writes, and a margin
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  balancer:
    image: haproxy:3.2-alpine
    command: [haproxy, -W, -db, -f, /etc/haproxy.cfg]
    ports:
      - 127.0.0.1:${BURSAR_PORT:-8080}:8080 # the stack has no keys, so it stays on loopback
    volumes:
      - ./deploy/compose/haproxy.cfg:/etc/haproxy.cfg:ro
    depends_on:
      bursar: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 2s
      start_period: 30s
    stop_signal: SIGUSR1 # lets open streams end
    stop_grace_period: 80s
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  redis:
    image: redis:8-alpine
    # An evicted or unsynced counter is money that can be spent again. The port is not published.
    command: >-
      redis-server --appendonly yes --appendfsync always
      --maxmemory 512mb --maxmemory-policy noeviction --protected-mode no
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

volumes:
  redis:
