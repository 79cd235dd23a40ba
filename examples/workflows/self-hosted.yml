# Every "run" step gets a sandbox of its own, on a runner that has fumehood.
name: Check

on: pull_request

permissions:
  contents: read
  pull-requests: read

defaults:
  run:
    shell: fumehood shell {0}

jobs:
  check:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: test
        env:
          FUMEHOOD_WORKSPACE: overlay
          FUMEHOOD_TIMEOUT: 10m
        run: |
          make test
          echo "result=passed" >>"$GITHUB_OUTPUT"
      - env:
          FUMEHOOD_ENV: RESULT=${{ steps.test.outputs.result }}
        run: echo "The tests $RESULT." >>"$GITHUB_STEP_SUMMARY"
