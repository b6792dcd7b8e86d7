# docker compose up                      PostgreSQL, and the service on http://127.0.0.1:8000
# docker compose run --rm simulator      a load test; add flags such as --users 1000
#
# Variables come from the shell or from a .env file. An empty one counts as unset.

services:
  database:
    image: postgres:18
    environment:
      POSTGRES_USER: prudent
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-prudent}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prudent]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  prudent:
    build: .
    depends_on:
      database:
        condition: service_healthy
    environment:
      PRUDENT_DATABASE_URL: postgresql://prudent@database/prudent
      # Outside the URL, so that a password needs no escaping.
      PGPASSWORD: *password
      PRUDENT_WORKERS: ${PRUDENT_WORKERS:-}
      # The port is published on loopback only. Set keys before you publish it wider or add a proxy.
      PRUDENT_TRUST_NETWORK: "true"
      PRUDENT_ALLOWED_HOSTS: prudent
      PRUDENT_ADMIN_KEYS: ${PRUDENT_ADMIN_KEYS:-}
      PRUDENT_APP_KEYS: ${PRUDENT_APP_KEYS:-}
      PRUDENT_READ_KEYS: ${PRUDENT_READ_KEYS:-}
    ports:
      - 127.0.0.1:${PRUDENT_PORT:-8000}:8000
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  simulator:
    build: .
    profiles: [tools]
    depends_on:
      prudent:
        condition: service_healthy
    entrypoint: [prudent, simulate]
    environment:
      PRUDENT_URL: http://prudent:8000
      PRUDENT_API_KEY: ${PRUDENT_API_KEY:-}
    healthcheck:
      disable: true

volumes:
  database:
