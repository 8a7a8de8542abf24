# The config of compose.yaml, which passes on the variables.
redis: redis://:${VALKEY_PASSWORD}@valkey:6379
accounts:
  - { id: main, kind: openai, apiKey: "${OPENAI_API_KEY}" }
clients:
  - { id: default, key: "${TURNPIKE_CLIENT_KEY}" }
admin:
  key: ${TURNPIKE_ADMIN_KEY}
