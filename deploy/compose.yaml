# From this folder:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#   docker compose up --detach && docker compose logs --follow leasehold
name: leasehold

services:
  leasehold:
    image: leasehold:0.1.0
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [up, --listen, "0.0.0.0:8080"]
    environment:
      LEASEHOLD_DATABASE_URL: postgres://postgres@postgres/leasehold
      LEASEHOLD_PUBLIC_URL: ${LEASEHOLD_PUBLIC_URL:-http://127.0.0.1:7483}
      LEASEHOLD_TRUSTED_PROXIES: ${LEASEHOLD_TRUSTED_PROXIES:-0}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in deploy/.env}
    ports: ["127.0.0.1:7483:8080"]
    volumes: [server:/data]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, leasehold, doctor, --url, "http://127.0.0.1:8080"]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    stop_grace_period: 1m
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    # Every refused call is an ERROR to Postgres, so those are not logged.
    command: [-c, jit=off, -c, log_min_messages=log]
    environment:
      POSTGRES_DB: leasehold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  server:
  postgres:
