name: Wheels

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      matrix:
        target: [x86_64-windows-gnu, aarch64-macos.11.0, x86_64-linux-gnu.2.17, aarch64-linux-gnu.2.17]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python tools/wheels.py ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl

  test:
    needs: build
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, macos-14, ubuntu-24.04, ubuntu-24.04-arm]
        python: ["3.11", "3.14"]
        include:
          - { runner: ubuntu-24.04, python: "3.12" }
          - { runner: windows-2022, python: "3.13" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          pattern: wheel-*
          path: dist
          merge-multiple: true
      - name: Install the wheel that fits this runner
        run: |
          python -m pip install --no-index --no-deps --find-links dist treadle
          python -m pip install --only-binary :all: treadle psutil pytest pytest-timeout pytest-xdist
      - run: treadle info
      - run: python bench/hashes.py cpu | tr -d '\r' > hashes.txt
      - uses: actions/upload-artifact@v4
        with:
          name: hashes-${{ matrix.runner }}-${{ matrix.python }}
          path: hashes.txt
      - name: Test all but the build and the tools
        run: >-
          python -m pytest --numprocesses auto
          --ignore tests/test_packaging.py --ignore tests/test_generated.py --ignore tests/test_typing.py

  same-bits:
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: hashes-*
      - run: diff --from-file hashes-ubuntu-24.04-3.12/hashes.txt hashes-*/hashes.txt

  from-a-clone:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, macos-14]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install .
      - run: treadle run cape --out demo.gif --graph frame.svg
