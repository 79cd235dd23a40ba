#!/usr/bin/env bash
# For ACTIONS_RUNNER_HOOK_JOB_STARTED: fails the job at once, with the remedy,
# on a machine that cannot build a sandbox.
set -euo pipefail
exec fumehood doctor
