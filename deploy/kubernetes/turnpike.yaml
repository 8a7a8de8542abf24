# The replicas' config. Its variables come from the secret "turnpike".
listen: 0.0.0.0:8080
stateDir: /var/lib/turnpike/state
redis: redis://:${VALKEY_PASSWORD}@turnpike-valkey:6379
accounts:
  - { id: main, kind: openai, apiKey: "${OPENAI_API_KEY}" }
clients:
  - { id: default, key: "${TURNPIKE_CLIENT_KEY}" }
admin:
  key: ${TURNPIKE_ADMIN_KEY}
  listen: 0.0.0.0:9090
# Lets a conversation go on after a restart or on another replica, by keeping its content, encrypted:
# history: { persist: true, key: "${HISTORY_KEY}", retention: 24h }
