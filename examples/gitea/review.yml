# Save as .gitea/workflows/review.yml, or on Forgejo in .forgejo/workflows.
# Reviews every pull request. One from a fork waits for the label "fumehood",
# which vouches only for the commits pushed before it.
name: Review

on:
  pull_request_target: # a fork's only event with secrets; its code runs only in the sandbox
    types: [opened, reopened, synchronize, labeled]

jobs:
  review:
    runs-on: ubuntu-latest # which must pass "fumehood doctor"
    steps:
      - run: npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358
      - uses: https://github.com/fumehood/fumehood@main
        with:
          agent: claude
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          github-token: ${{ secrets.REVIEW_TOKEN }} # of an account with write access
          check: AI review
