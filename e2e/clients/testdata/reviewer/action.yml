name: A reviewer
description: Reviews a pull request as Actions usually do, and knows nothing of Fumehood.
inputs:
  github-token:
    description: The token to read and post with.
    default: ${{ github.token }}
  anthropic-api-key:
    description: The model's key.
    required: true
  api-url:
    description: Where the last comment goes; if empty, to the runner's API.
    default: https://api.github.com
  tone:
    description: How to speak.
    default: gentle
outputs:
  files:
    description: The files that were reviewed.
runs:
  using: node24
  pre: pre.mjs
  main: main.mjs
  post: post.mjs
  post-if: success()
