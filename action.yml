name: guidecheck lint
description: Find what is wrong in a cluster guide's code blocks, with no login
inputs:
  paths:
    description: Pages, or folders of them, one on each line
    default: docs
  site:
    description: A site of checks/sites/, whose committed snapshot the pages are held to
    default: ""
  changed:
    description: A git ref. Only the pages that read otherwise than there are checked
    default: ""
  sarif:
    description: A file to which the findings are also written, for code scanning
    default: ""
  working-directory:
    description: The project's folder, from which the other paths are taken
    default: .
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install guidecheck
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/guidecheck"
        "$RUNNER_TEMP/guidecheck/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Lint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs reach the script as variables, so that none is read as code.
      env:
        PATHS: ${{ inputs.paths }}
        SITE: ${{ inputs.site }}
        CHANGED: ${{ inputs.changed }}
        SARIF: ${{ inputs.sarif }}
      run: |
        lint=("$RUNNER_TEMP/guidecheck/bin/guidecheck" lint ${SITE:+"--site=$SITE"} ${CHANGED:+"--changed=$CHANGED"})
        paths=()
        while IFS= read -r path; do
          [[ -z $path ]] || paths+=("$path")
        done <<<"$PATHS"
        if [[ -n $SARIF ]]; then
          "${lint[@]}" --format=sarif -- "${paths[@]}" >"$SARIF" || { status=$?; ((status == 1)) || exit "$status"; }
        fi
        "${lint[@]}" --format=github -- "${paths[@]}"
