# One gateway and a Valkey. See docs/operations.md.
name: turnpike

services:
  turnpike:
    build: { context: .., dockerfile: deploy/Dockerfile }
    image: turnpike
    # Turnpike serves no TLS, so other machines should reach it through a reverse proxy.
    ports: ["127.0.0.1:8080:8080"]
    environment:
      OPENAI_API_KEY: ${OPENAI_API_KEY:?Set it to the upstream's key}
      TURNPIKE_CLIENT_KEY: ${TURNPIKE_CLIENT_KEY:?Make one with openssl rand -hex 24}
      TURNPIKE_ADMIN_KEY: ${TURNPIKE_ADMIN_KEY:?Make one with openssl rand -hex 24}
      VALKEY_PASSWORD: ${VALKEY_PASSWORD:?Make one with openssl rand -hex 24}
      # Only for `history` in turnpike.yaml.
      HISTORY_KEY: ${HISTORY_KEY:-}
    volumes:
      - ./turnpike.yaml:/etc/turnpike/turnpike.yaml:ro
      - state:/var/lib/turnpike
    depends_on:
      valkey: { condition: service_healthy }
    mem_limit: 512m
    # The default drain, and then the plug-ins' close.
    stop_grace_period: 75s
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits: { nofile: 65536 }

  valkey:
    image: valkey/valkey:9.1
    command:
      [
        valkey-server,
        --requirepass,
        "${VALKEY_PASSWORD}",
        --appendonly,
        "yes",
        --maxmemory,
        512mb,
        --maxmemory-policy,
        noeviction,
      ]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD}
    volumes: ["valkey:/data"]
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    mem_limit: 1g
    restart: unless-stopped

volumes:
  state:
  valkey:
