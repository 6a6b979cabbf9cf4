name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# The steps of .ci/run --release, side by side. The real-data tests are left out, since their data sets are
# not in the repository.
jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        script:
          - .ci/lint
          - tests/run
          - tests/scripts/on-oclgrind
          - .ci/slow-tests
          - .ci/matrix
          - .ci/matrix-units
          - .ci/compile-offline
          - .ci/installing
          - .ci/c
          - .ci/formats
          - .ci/python
          - .ci/python --release
          - .ci/callers
          - .ci/compatibility
          - .ci/least-rust
          - .ci/snippets
          - .ci/platforms
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # .ci/compatibility and .ci/c read the released commit
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the tools
        run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
          .ci/install-tools
      - run: ${{ matrix.script }}
