# Reviews every pull request. One from a fork waits until someone with write
# access comments "/review", which vouches only for the commits pushed before it.
name: Review

on:
  pull_request:
  issue_comment:
    types: [created]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    # This only saves runner time. Fumehood checks the commenter's access itself,
    # and GitHub gives forks and Dependabot no secrets on pull_request.
    if: >-
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/review')) ||
      (github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.login != 'dependabot[bot]')
    runs-on: ubuntu-latest
    concurrency: # by actor, or a stranger's comment could cancel a review
      group: review-${{ github.event.pull_request.number || github.event.issue.number }}-${{ github.actor }}
      cancel-in-progress: true
    steps:
      - run: npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358
      # On a comment this checks out your own branch, for the policy. Never check
      # out the fork: Fumehood fetches it, and shows it only to the sandbox.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: fumehood/fumehood@main
        with:
          policy: .github/fumehood.yml # see ../policy.yml
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
