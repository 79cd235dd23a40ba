# GitHub masks secrets in the job log, but not in artifacts.
name: Test

on: push

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: make test LOG_DIR=logs
        env:
          DATABASE_PASSWORD: ${{ secrets.DATABASE_PASSWORD }}
      - id: redact
        if: ${{ !cancelled() }}
        uses: fumehood/fumehood@main
        env: # a step sees only the secrets that it is given
          DATABASE_PASSWORD: ${{ secrets.DATABASE_PASSWORD }}
        with:
          redact: logs
          out: ${{ runner.temp }}/redacted
      - if: ${{ !cancelled() && steps.redact.outcome == 'success' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: logs
          path: ${{ runner.temp }}/redacted
