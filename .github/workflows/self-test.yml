# Runs the Action on each hosted image as it comes, with nothing changed.
name: Self-test

on:
  push:
    branches: [main, "release/*"]
  pull_request:

permissions:
  contents: read
  pull-requests: read

jobs:
  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      # The token stays in the checkout, as it does by default for a user.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true

      - name: Leave a made-up secret in the environment and in a file
        run: |
          secret="made-up-$RANDOM-$RANDOM-$RANDOM"
          echo "SELF_TEST_TOKEN=$secret" >>"$GITHUB_ENV"
          echo "using $secret" >"$RUNNER_TEMP/build.log"

      - name: Look for it from the sandbox
        id: review
        uses: ./
        with:
          publish: none
          env: OUTSIDE=${{ runner.temp }}/build.log
          run: |
            test -z "${SELF_TEST_TOKEN:-}"
            test ! -e "$OUTSIDE"
            if touch go.mod; then exit 1; fi
            git log -1 --format='Reviewed %H' >"$FUMEHOOD_OUTBOX/review.md"

      - name: Redact the file
        uses: ./
        with:
          redact: ${{ runner.temp }}/build.log
          out: ${{ runner.temp }}/redacted

      - name: Check both results
        env:
          DIGEST: ${{ steps.review.outputs.digest }}
          RESULT: ${{ steps.review.outputs.result-dir }}
        run: |
          [[ $DIGEST == sha256:* ]]
          grep "Reviewed $(git rev-parse HEAD)" "$RESULT/review.md"
          grep -rF 'using [REDACTED:SELF_TEST_TOKEN]' "$RUNNER_TEMP/redacted"

  vm:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Install QEMU and the rest of the kernel's modules, and make the kernel readable
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends qemu-system-x86 "linux-modules-extra-$(uname -r)"
          sudo chmod a+r "/boot/vmlinuz-$(uname -r)"
          echo "HOST_BOOT=$(cat /proc/sys/kernel/random/boot_id)" >>"$GITHUB_ENV"

      - name: Run under KVM, on a kernel of its own
        uses: ./
        with:
          isolation: vm
          publish: none
          env: HOST_BOOT
          run: |
            test "$(cat /proc/sys/kernel/random/boot_id)" != "$HOST_BOOT"
            if touch go.mod; then exit 1; fi
            git log -1 --format='Reviewed %H' >"$FUMEHOOD_OUTBOX/review.md"
