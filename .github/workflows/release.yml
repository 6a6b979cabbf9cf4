name: Release

# Every change is built and tested as a release would be. Only a tag publishes the files.
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  RUST_VERSION: "1.95"

defaults:
  run:
    shell: bash

# These machines have no GPU, so the tests are those that need no OpenCL.
jobs:
  program:
    name: program for ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # A program needs a C library as new as the one that it was built with.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, extension: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: target/${{ matrix.target }}/release/clknn${{ matrix.extension }}
      CLKNN_TEST_SIZE: full
      # So that users need no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -Ctarget-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - run: rustup default "$RUST_VERSION"
      - run: tests/scripts/on-host conformance --release --target "$TARGET"
      - run: tests/scripts/on-host cli --release --target "$TARGET"
      - run: cargo build --locked --release --target "$TARGET"
      - name: Run the README's example
        run: |
          "$PROGRAM" devices
          "$PROGRAM" search examples/points.csv examples/queries.csv -k 2 | diff - examples/answer.csv
      - name: Pack the program
        run: |
          mkdir dist "clknn-$TARGET"
          cp "$PROGRAM" README.md LICENSE-* "clknn-$TARGET"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/clknn-$TARGET.zip" "clknn-$TARGET"
          else
            tar -czf "dist/clknn-$TARGET.tar.gz" "clknn-$TARGET"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: program-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  # One wheel serves Python 3.11 and all later versions.
  wheel:
    name: wheel for ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The action does not call python/build_backend.py, so these two steps do its work.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ env.RUST_VERSION }}
          manylinux: "2_28"
          args: --locked --release --bindings bin --out program
      - name: Put the program among the wheel's scripts
        run: |
          mkdir python/clknn._native.data
          unzip -j program/*.whl '*.data/scripts/clknn*' -d python/clknn._native.data/scripts
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ env.RUST_VERSION }}
          manylinux: "2_28"
          args: --locked --release --manifest-path python/Cargo.toml --out dist
      - name: Test the installed wheel
        env:
          CLKNN_DEVICE: host
        run: |
          python -m pip install dist/*.whl pytest scipy
          clknn search examples/points.csv examples/queries.csv -k 2 | diff - examples/answer.csv
          python -m pytest python/tests/test_search.py \
            -k "not (runs_kernels or hook or each_listed_device or the_variable)"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [program, wheel]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: |
          for manifest in Cargo.toml c/Cargo.toml python/Cargo.toml; do
            grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" "$manifest" ||
              { echo "::error::$manifest is not at the version $GITHUB_REF_NAME" && exit 1; }
          done
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Attach the files to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum clknn-* > SHA256SUMS)
          gh release view "$GITHUB_REF_NAME" > /dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
