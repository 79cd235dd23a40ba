version: 1
env: [GREETING=hello]
timeout: 10m
allow-host:
  - example.com
deny-exec:
  - git push *
