name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: Python ${{ matrix.python }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    steps:
      - name: Keep line ends as they are, since tests compare bytes
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install -e ".[test]"
      - name: The quickstart, with its output piped
        run: python vignettes/quickstart.py
      - run: python -m pytest -q -n auto

  r:
    name: R reads the files
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: r
          create-args: --channel conda-forge python=3.13 pip r-base r-hdf5r r-bit64
      - run: python -m pip install -e ".[test]"
      - run: Rscript -e "library(hdf5r); library(bit64)" && python -m pytest -q tests/test_r.py

  lint:
    name: Lint, types and layers
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: python -m pip install -e ".[test,lint]"
      - run: ruff check . && ruff format --check h5lite tests vignettes/quickstart.py
      - run: lint-imports
      - run: for system in linux darwin win32; do mypy --strict --platform "$system"; done
