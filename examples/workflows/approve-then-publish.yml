# The comment "/review" asks for a review, and a person reads it before it is posted.
# Create the environment "review" with required reviewers; without them, nothing waits.
name: Review, then publish

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  review:
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/review')
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    outputs:
      outcome: ${{ steps.fumehood.outputs.outcome }}
    steps:
      - run: npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358
      - id: fumehood
        uses: fumehood/fumehood@main
        with:
          agent: claude
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          publish: none
      - if: steps.fumehood.outputs.outcome != 'skipped'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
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
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: review
          path: ${{ runner.temp }}/review
      - uses: fumehood/fumehood@main
        with:
          publish-dir: ${{ runner.temp }}/review
