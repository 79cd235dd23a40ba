# Reviews every pull request. One from a fork waits for the label "fumehood",
# which vouches only for the commits pushed before it. In a public repository,
# an administrator must first allow pull_request_target; see docs/action.md.
name: Review

on:
  pull_request_target: # zizmor: ignore[dangerous-triggers] the fork's code runs only in the sandbox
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
      - run: npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358
      - uses: fumehood/fumehood@main
        with:
          agent: claude
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
