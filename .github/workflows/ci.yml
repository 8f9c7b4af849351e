name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: .ci/run
        env:
          ETHOGRAM_CHROME: /usr/bin/google-chrome

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: npm ci --no-audit --no-fund --ignore-scripts
        working-directory: testdata/node
      - run: go test -vet=off -count=1 -timeout 20m ./...
        env:
          CGO_ENABLED: "0"
          CI: "false" # so that a test which needs one of Linux's programs skips
