# A person reads the review before it is posted. Create the environment
# "review" with required reviewers; without them, nothing waits.
name: Review, then publish

on:
  pull_request_target:
    types: [labeled]

permissions: {}

jobs:
  review:
    if: github.event.label.name == 'fumehood'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    outputs:
      outcome: ${{ steps.fumehood.outputs.outcome }}
    steps:
      - run: npm install --global @anthropic-ai/claude-code
      - id: fumehood
        uses: fumehood/fumehood@main
        with:
          agent: claude
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          publish: none
      - if: steps.fumehood.outputs.outcome != 'skipped'
        uses: actions/upload-artifact@v7
        with:
          name: review
          path: ${{ steps.fumehood.outputs.result-dir }}

  publish:
    needs: review
    if: needs.review.outputs.outcome != 'skipped'
    runs-on: ubuntu-latest
    environment: review
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: review
          path: ${{ runner.temp }}/review
      - uses: fumehood/fumehood@main
        with:
          publish-dir: ${{ runner.temp }}/review
