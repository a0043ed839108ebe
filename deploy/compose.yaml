# Almanac with a new DocMost. docs/deploy.md is the guide.
name: almanac

services:
  # It does not wait for DocMost: calendars and tasks work while the wiki is away.
  almanac:
    extends: { file: almanac.yaml, service: almanac }
    volumes:
      - almanac:/data

  docmost:
    image: docmost/docmost:0.95.0
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    ports:
      - 127.0.0.1:3000:3000
    environment:
      APP_URL: ${DOCMOST_PUBLIC_URL:?set it in .env to the address that people open}
      APP_SECRET: ${DOCMOST_APP_SECRET:?set it in .env, for example from openssl rand -hex 32}
      DATABASE_URL: postgresql://docmost:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/docmost
      REDIS_URL: redis://redis:6379
    volumes:
      - docmost:/app/data/storage
    networks: [default, storage]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:3000/api/health"]
      interval: 30s
      timeout: 10s
      start_period: 60s

  postgres:
    image: postgres:18.1
    restart: unless-stopped
    environment:
      POSTGRES_DB: docmost
      POSTGRES_USER: docmost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    networks: [default]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=docmost]
      interval: 5s
      retries: 20

  redis:
    image: redis:8.4.0
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    # It has no password, so only DocMost can reach it.
    networks: [storage]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 20

networks:
  storage: { internal: true }

volumes:
  almanac:
  docmost:
  postgres:
  redis:
