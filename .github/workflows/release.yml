# Builds the tagged commit again, and publishes it only if the archives are
# those whose checksums it holds. docs/install.md says how to make such a commit.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # the release
      id-token: write # signing its provenance
      attestations: write # storing that
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Read which Go made the checksums
        id: pinned
        run: |
          version=$(sed -n 's/^# toolchain go//p' action/checksums.txt)
          if [ -z "$version" ]; then
            echo "::error::action/checksums.txt lists no release; see docs/install.md."
            exit 1
          fi
          echo "go=$version" >>"$GITHUB_OUTPUT"
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: ${{ steps.pinned.outputs.go }}
          cache: false # another workflow could have written it

      - name: Build, and compare with the committed checksums
        run: |
          scripts/release "$GITHUB_REF_NAME"
          diff action/checksums.txt dist/checksums.txt

      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: dist/fumehood_*

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
