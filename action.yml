name: kernlint
description: Review Triton kernels and their launchers, and annotate what a pull request changed
branding:
  icon: cpu
  color: green

inputs:
  paths:
    description: Files and folders to check, split as a shell would
    default: "."
  scope:
    description: "`changed` for what the pull request is answerable for, or `all`"
    default: changed
  args:
    description: More arguments for `kernlint check`, split as a shell would
    default: ""
  sarif-file:
    description: Also write the findings to this file as SARIF
    default: ""
  working-directory:
    description: The folder that the paths and arguments are relative to
    default: "."
  python:
    description: The Python, 3.10 or later, to install kernlint with
    default: python3

# Inputs reach the scripts through `env`, because an expression in `run` is pasted into the shell.
# `-I` keeps the pull request's files off the import path.
runs:
  using: composite
  steps:
    - name: Install kernlint
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        "$INPUT_PYTHON" -I -m venv "$RUNNER_TEMP/kernlint"
        "$RUNNER_TEMP/kernlint/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SCOPE: ${{ inputs.scope }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        "$RUNNER_TEMP/kernlint/bin/python" -I "$GITHUB_ACTION_PATH/action/review.py"
