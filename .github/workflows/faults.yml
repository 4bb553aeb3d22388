# Tries every fault and lawful variant, and the whole suite on the published releases and on a slow target.
# It also runs the benchmarks at scale, and tests the accuracy of `bench`.
# The CI of each change tries a sample of the faults.
name: Faults
on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  faults:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: ci/faults
      - run: ci/published
  slow-start:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: ci/slow-start
  scale:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: ci/bench --scale
  bench-accuracy:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: ci/bench-accuracy
