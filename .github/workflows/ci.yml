name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # ci/last-release builds an older commit.
      - uses: mamba-org/setup-micromamba@v2 # For ci/interop and ci/without-rust.
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
  install-and-shim:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: ci/install
      - run: ci/faults third-spelling
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: build
        run: echo "bin=$(ci/build | tail -n 1)" >> "$GITHUB_OUTPUT"
      - uses: ./ci/action
        with:
          bin: ${{ steps.build.outputs.bin }}
          require: core,admission,reload,secrets,control,config_schema
          strict: "true"
