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
    container: node:20-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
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
      - name: Get micromamba, which fetches Valkey
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
