# Reviews pull requests from this repository's own branches. Forks and
# Dependabot get no secrets on this event; fork.yml covers them.
name: Review

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    steps:
      - run: npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358
      - uses: fumehood/fumehood@main
        with:
          agent: claude
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
