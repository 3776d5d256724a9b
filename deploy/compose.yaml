# Set DOMAIN, POSTGRES_PASSWORD and MISHEARD_SECRET_KEY in a file `.env` beside this one.
name: misheard

x-misheard: &misheard
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  env_file: [.env]
  environment:
    MISHEARD_URL: https://${DOMAIN:?}
    MISHEARD_SECRET_KEY: ${MISHEARD_SECRET_KEY:?}
    DATABASE_URL: postgres://misheard:${POSTGRES_PASSWORD:?}@database/misheard
    REDIS_URL: redis://queue
  volumes:
    - data:/data
    - models:/models
  depends_on:
    database:
      condition: service_healthy
    queue:
      condition: service_started

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      DOMAIN: ${DOMAIN:?}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  web:
    <<: *misheard

  worker:
    <<: *misheard
    command: [worker]
    cpu_shares: 128 # an upload goes before a recogniser

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: misheard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=misheard]
      interval: 3s
      retries: 20

  # Lost messages are published again from the database, so Redis keeps nothing on disk.
  queue:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  certificates:
  data:
  database:
  models:
