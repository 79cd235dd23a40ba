# Reviews every pull request. One from a fork waits for the label "fumehood",
# which vouches only for the commits pushed before it.
name: Review

on:
  pull_request_target:
    types: [opened, reopened, synchronize, labeled]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    if: github.event.action != 'labeled' || github.event.label.name == 'fumehood'
    runs-on: ubuntu-latest
    concurrency:
      group: review-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    steps:
      # This checks out your own branch, for the policy. Never check out the
      # fork: Fumehood fetches it, and shows it only to the sandbox.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: npm install --global @anthropic-ai/claude-code
      - uses: fumehood/fumehood@main
        with:
          policy: .github/fumehood.yml # see ../policy.yml
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
