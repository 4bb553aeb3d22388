name: agentd conformance
description: Fails the job unless an agentd binary honours RFC 0017.
inputs:
  bin:
    description: The binary to test.
    required: true
  known-failures:
    description: A list of checks to excuse, as --write-known-failures writes it.
    default: ""
  require:
    description: Profiles that must be judged and capabilities that must be offered, separated by commas.
    default: ""
  strict:
    description: Whether a broken "should" fails.
    default: "false"
  args:
    description: More arguments for the suite, one to a line.
    default: ""
  speed-gate:
    description: Whether to also fail when validation costs 1 ms more than starting an empty program.
    default: "false"
  reports:
    description: The folder for the JSON, JUnit, HTML and Markdown reports.
    default: conformance-reports
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: echo "key=$("$GITHUB_ACTION_PATH/gate" --source-key)" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/agentd-conformance
        key: agentd-conformance-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.key }}
    # Inputs travel as variables, so that none is ever read as shell code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/gate"'
      env:
        GATE_HOME: ${{ runner.temp }}/agentd-conformance
        GATE_BIN: ${{ inputs.bin }}
        GATE_KNOWN_FAILURES: ${{ inputs.known-failures }}
        GATE_REQUIRE: ${{ inputs.require }}
        GATE_STRICT: ${{ inputs.strict }}
        GATE_ARGS: ${{ inputs.args }}
        GATE_SPEED_GATE: ${{ inputs.speed-gate }}
        GATE_REPORTS: ${{ inputs.reports }}
