name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian's Chromium is a plain package, where Ubuntu's is a snap.
    container:
      image: node:20-bookworm
      # So that the real clients can be run in a network namespace with loopback alone.
      options: --cap-add SYS_ADMIN --cap-add NET_ADMIN
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # The test of a rolling upgrade builds version 0.1.0 from the history.
          fetch-depth: 0
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Keep Node 24 for the real clients
        run: echo "TURNPIKE_NODE24=$(command -v node)" >> "$GITHUB_ENV"
      - uses: actions/setup-node@v4
        with:
          node-version: 20.19
          cache: npm
          cache-dependency-path: "**/package-lock.json"
      - name: Get micromamba, which fetches Valkey, kubectl and Compose
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  node-24:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - run: npm ci --no-audit --no-fund
      - run: npm test
      - run: npm run test:slow

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      OPENAI_API_KEY: no-turn-is-sent
      TURNPIKE_CLIENT_KEY: client-key-for-this-job
      TURNPIKE_ADMIN_KEY: admin-key-for-this-job
      VALKEY_PASSWORD: password-for-this-job
    steps:
      - uses: actions/checkout@v4
      - run: docker compose --file deploy/compose.yaml up --build --wait
      - run: curl --fail --retry 10 http://127.0.0.1:8080/readyz
      - run: docker run --rm --network none turnpike demo
