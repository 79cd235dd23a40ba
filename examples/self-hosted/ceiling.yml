# The most that any job on this machine may ask for.
# Install as /etc/fumehood/policy.yml, writable by root alone.
timeout: 30m
max-memory: 8GiB
max-procs: 1024
scope:
  - contents:read
  - pull-requests:read
  - issues:read
allow-host:
  - "*.mirror.example.com"
unsafe-allow-host: []
read:
  - /opt/hostedtoolcache
export-env: []
export-path: []
