name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt && rustup default stable
      - run: .ci/run

  # The other tests need Linux's own tools.
  hosts:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-latest
            qemu: choco install qemu --no-progress && echo 'C:\Program Files\qemu' >>"$GITHUB_PATH"
            llvm: rustup toolchain install stable-x86_64-pc-windows-gnullvm --profile minimal
          - os: macos-latest
            qemu: brew install qemu
            llvm: "true"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: >
          rustup toolchain install stable --profile minimal --component clippy,llvm-tools
          --target thumbv6m-none-eabi,thumbv7m-none-eabi,wasm32-unknown-unknown && rustup default stable
      - run: ${{ matrix.llvm }}
      - run: ${{ matrix.qemu }}
      - run: cargo build --workspace --locked
      - run: cargo test --workspace --locked --no-fail-fast --test hosts
