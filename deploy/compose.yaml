# Two servers, workers, PostgreSQL, Redis and a proxy with TLS. docs/how-to/deploy.md has the commands.
name: cauce

x-cauce: &cauce
  image: cauce
  pull_policy: never
  init: true
  restart: unless-stopped
  # Running tasks get this long to finish.
  stop_grace_period: 10m

x-broker: &broker
  CAUCE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0

x-server: &server
  <<: *cauce
  environment:
    <<: *broker
    CAUCE_DATABASE_URL: postgresql://cauce:${POSTGRES_PASSWORD:?set it in .env}@postgres/cauce
    CAUCE_SECRET_KEY: ${CAUCE_SECRET_KEY:?set it in .env}
    CAUCE_LOCAL_QUEUES: local
    CAUCE_PUBLIC_URL: https://${CAUCE_DOMAIN:-localhost}
    CAUCE_ALLOWED_HOSTS: server-a,server-b
    CAUCE_TRUSTED_PROXIES: 172.29.0.2
  volumes:
    - ${WORKFLOWS:?set it in .env}:/workflows:ro
  depends_on:
    postgres:
      condition: service_healthy
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/health')"]
    interval: 10s
    start_period: 30s

services:
  server-a:
    <<: *server
    build:
      context: ..
      dockerfile: deploy/Dockerfile
  server-b: *server

  worker:
    <<: *cauce
    # It needs a token, which only a running server can make.
    profiles: [workers]
    # Tasks could read the token in an init process's environment. The worker keeps its own from them.
    init: false
    command: [worker, --queues, default]
    environment:
      <<: *broker
      CAUCE_API_URL: http://server-a:3000,http://server-b:3000
      CAUCE_TOKEN: ${CAUCE_TOKEN:-}
    deploy:
      replicas: 2
    depends_on: [redis, server-a, server-b]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cauce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cauce]
      interval: 2s
      start_period: 60s

  # Nothing in it needs to last: offers that it loses are made again.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}", --save, ""]

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      CAUCE_DOMAIN: ${CAUCE_DOMAIN:-localhost}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks:
      default:
        ipv4_address: 172.29.0.2

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.0.0/24
          ip_range: 172.29.0.128/25

volumes:
  store:
  certificates:
