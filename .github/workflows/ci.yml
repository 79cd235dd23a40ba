name: CI

on:
  push:
    branches: [main, "release/*"]
  pull_request:
  schedule:
    - cron: "17 5 * * 1" # vulnerabilities and kernels appear without a commit

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version-file: go.mod # its toolchain line
          cache: false
      - name: Allow user namespaces, so that every tier is tested
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Take the guests' package source from Debian's own image
        run: |
          mirror=$(docker run --rm debian:stable-slim sed -n '/^URIs: /{s///p;q}' /etc/apt/sources.list.d/debian.sources)
          echo "FUMEHOOD_DEBIAN_MIRROR=$mirror" >>"$GITHUB_ENV"
      - run: .ci/run
      - if: github.event_name == 'schedule'
        run: |
          scripts/test-machines --all
          scripts/test-vm --all
          scripts/test-shipping -test.run EveryPlatform

  portable:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version-file: go.mod # its toolchain line
          cache: false
      - name: Redact a log
        run: |
          export DEPLOY_TOKEN="made-up-$RANDOM-$RANDOM-$RANDOM"
          echo "using $DEPLOY_TOKEN" | go run . redact | grep -F 'using [REDACTED:DEPLOY_TOKEN]'

  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version-file: go.mod # its toolchain line
          cache: false
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...
