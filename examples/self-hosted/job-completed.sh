#!/usr/bin/env bash
# For ACTIONS_RUNNER_HOOK_JOB_COMPLETED: trims the snapshot store, which is safe
# while other runners use it. A full store should not fail a finished job.
set -euo pipefail
fumehood snapshot gc --store "${FUMEHOOD_STORE:-/var/cache/fumehood}" ||
  echo "::warning title=Fumehood::The snapshot store could not be trimmed."
