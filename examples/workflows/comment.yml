# Reviews a pull request when someone with write access comments "/review".
name: Review on request

on:
  issue_comment:
    types: [created]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    # This only saves runner time. Fumehood checks the commenter's access itself.
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/review')
    runs-on: ubuntu-latest
    concurrency: review-${{ github.event.issue.number }}-${{ github.actor }}
    steps:
      - run: npm install --global @openai/codex@0.177.3
      - uses: fumehood/fumehood@main
        with:
          agent: codex
          api-key: ${{ secrets.OPENAI_API_KEY }}
