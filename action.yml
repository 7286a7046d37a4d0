name: mcp-sparring
description: Run the conformance suite against a Model Context Protocol client, and fail on a regression.

inputs:
  client:
    description: A bundled client, NAME@VERSION, module:Class or file.py:Class. By default, the one in pytest's configuration.
  client-command:
    description: The command of an adapter in any language.
  known-failures:
    description: The file that --write-known-failures wrote.
  arguments:
    description: Further flags of `mcp-sparring run`. They are split as a shell would, and nothing in them is expanded.
  report-dir:
    description: Where the reports go, from the working directory.
    default: mcp-report
  working-directory:
    description: Where the suite runs.
    default: .
  artifact:
    description: The name under which the reports are uploaded. Give each job of a matrix its own, or '' for no upload.
    default: mcp-report

outputs:
  status:
    description: The exit status of `mcp-sparring run`.
    value: ${{ steps.run.outputs.status }}

runs:
  using: composite
  steps:
    - name: Install mcp-sparring, unless the project has
      id: install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CLIENT: ${{ inputs.client }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        command -v mcp-sparring || python3 -m pip install --quiet "$GITHUB_ACTION_PATH"
        key="$({ mcp-sparring --version; python3 -VV; printf '%s\n' "$CLIENT" "$ARGUMENTS"; } | git hash-object --stdin)"
        echo "key=$key" >> "$GITHUB_OUTPUT"

    - name: Restore the installed clients
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/mcp-sparring
        key: mcp-sparring-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.key }}-${{ hashFiles('**/pyproject.toml') }}

    - name: Run the suite
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CLIENT: ${{ inputs.client }}
        CLIENT_COMMAND: ${{ inputs.client-command }}
        KNOWN_FAILURES: ${{ inputs.known-failures }}
        ARGUMENTS: ${{ inputs.arguments }}
        REPORT_DIR: ${{ inputs.report-dir }}
        MCP_SPARRING_CACHE: ${{ runner.temp }}/mcp-sparring
      run: |
        flags=("--report-dir=$REPORT_DIR" "--client=$CLIENT" "--client-command=$CLIENT_COMMAND" "--known-failures=$KNOWN_FAILURES")
        start='import os, shlex, sys; os.execvp(sys.argv[1], sys.argv[1:3] + shlex.split(os.environ["ARGUMENTS"]) + [word for word in sys.argv[3:] if word.partition("=")[2]])'
        # The output quotes the client, whose text must not pass for a workflow command.
        token="$(python3 -c 'import secrets; print(secrets.token_hex())')"
        echo "::stop-commands::$token"
        status=0
        python3 -c "$start" mcp-sparring run "${flags[@]}" 2>&1 || status=$?
        echo "::$token::"
        echo "status=$status" >> "$GITHUB_OUTPUT"
        if compgen -G "$MCP_SPARRING_CACHE/*/.complete" > /dev/null; then echo "installed=true" >> "$GITHUB_OUTPUT"; fi
        if [ -f "$REPORT_DIR/report.md" ]; then
          echo "folder=$(cd -- "$REPORT_DIR" && pwd)" >> "$GITHUB_OUTPUT"
          cat -- "$REPORT_DIR/report.md" >> "$GITHUB_STEP_SUMMARY"
          mcp-sparring report --annotations -- "$REPORT_DIR"
        fi
        exit "$status"

    - name: Save the installed clients
      if: ${{ !cancelled() && steps.run.outputs.installed == 'true' && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/mcp-sparring
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Upload the reports
      if: ${{ !cancelled() && steps.run.outputs.folder != '' && inputs.artifact != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        # By name, since the folder may hold more than the reports.
        path: |
          ${{ steps.run.outputs.folder }}/report.json
          ${{ steps.run.outputs.folder }}/report.md
          ${{ steps.run.outputs.folder }}/report.html
          ${{ steps.run.outputs.folder }}/junit.xml
          ${{ steps.run.outputs.folder }}/badge.svg
