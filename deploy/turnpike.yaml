# The config of compose.yaml, which passes on the variables.
redis: redis://:${VALKEY_PASSWORD}@valkey:6379
accounts:
  - { id: main, kind: openai, apiKey: "${OPENAI_API_KEY}" }
clients:
  - { id: default, key: "${TURNPIKE_CLIENT_KEY}" }
admin:
  key: ${TURNPIKE_ADMIN_KEY}
# Lets a conversation go on after a restart, by keeping its content, encrypted:
# history: { persist: true, key: "${HISTORY_KEY}", retention: 24h }
