# A repository's policy, kept for instance as .github/fumehood.yml and named by
# the "policy" input. A pull request cannot change the one that it runs under.
agent: claude
timeout: 15m
max-requests: 200
scope: # no more than the workflow's permissions
  - contents:read
  - pull-requests:read
deny-exec:
  - git push *
allow-link:
  - docs.example.com
