# Almanac beside a DocMost that already runs under compose. docs/deploy.md is the guide.
name: almanac

services:
  almanac:
    extends: { file: almanac.yaml, service: almanac }
    volumes:
      - almanac:/data
    networks: [docmost]

networks:
  docmost:
    external: true
    name: ${DOCMOST_NETWORK:?set it in .env to DocMost's network, which docker network ls shows}

volumes:
  almanac:
