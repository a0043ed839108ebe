# Almanac's own service, which both compose files extend.
services:
  almanac:
    build: ..
    image: almanac:0.1.0
    restart: unless-stopped
    # Loopback only. A TLS proxy on the host is what faces the network.
    ports:
      - 127.0.0.1:8750:8750
    environment:
      ALMANAC_TOKEN: ${ALMANAC_TOKEN:?set it in .env, for example from openssl rand -hex 32}
      ALMANAC_TIMEZONE: ${ALMANAC_TIMEZONE:?set it in .env, for example to Europe/Berlin}
      ALMANAC_DATABASE__URL: ${ALMANAC_DATABASE__URL:-sqlite:///data/almanac.db}
      ALMANAC_SERVER__PUBLIC_URL: ${ALMANAC_SERVER__PUBLIC_URL:-}
      ALMANAC_SERVER__TRUSTED_PROXIES: ${ALMANAC_SERVER__TRUSTED_PROXIES:-}
      ALMANAC_SECRET_KEY: ${ALMANAC_SECRET_KEY:-}
      ALMANAC_PEOPLE__DOCMOST_SIGN_IN: ${ALMANAC_PEOPLE__DOCMOST_SIGN_IN:-true}
      ALMANAC_CALENDAR__PRIVATE_NETWORKS: ${ALMANAC_CALENDAR__PRIVATE_NETWORKS:-}
      ALMANAC_DELIVERY__PRIVATE_NETWORKS: ${ALMANAC_DELIVERY__PRIVATE_NETWORKS:-}
      ALMANAC_WEBHOOKS: ${ALMANAC_WEBHOOKS:-}
      ALMANAC_MAIL__URL: ${ALMANAC_MAIL__URL:-}
      ALMANAC_MAIL__FROM: ${ALMANAC_MAIL__FROM:-}
      ALMANAC_SEARCH__MEANING: ${ALMANAC_SEARCH__MEANING:-local}
      ALMANAC_CHAT__APPROVAL: ${ALMANAC_CHAT__APPROVAL:-careful}
      ALMANAC_FEEDS: ${ALMANAC_FEEDS:-}
      CALENDAR_FEED_URL: ${CALENDAR_FEED_URL:-}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      DOCMOST_BASE_URL: ${DOCMOST_BASE_URL:-http://docmost:3000}
      DOCMOST_PUBLIC_URL: ${DOCMOST_PUBLIC_URL:?set it in .env to the address that people open}
      DOCMOST_EMAIL: ${DOCMOST_EMAIL:-}
      DOCMOST_PASSWORD: ${DOCMOST_PASSWORD:-}
      DOCMOST_API_KEY: ${DOCMOST_API_KEY:-}
      DOCMOST_DEFAULT_SPACE_ID: ${DOCMOST_DEFAULT_SPACE_ID:-}
      DOCMOST_USE_NATIVE_MCP: ${DOCMOST_USE_NATIVE_MCP:-}
    healthcheck:
      test: [CMD, almanac, healthcheck]
      interval: 30s
      timeout: 10s
      start_period: 15s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
