name: opencode
dialect: openai-chat
# With no terminal, only its log tells of a server that has failed.
command: [opencode, run, --pure, --print-logs, --log-level, WARN, --title, test, "{{prompt}}"]
login: [opencode, mcp, auth, "{{name}}"]
# It asks before it replaces a token that has not expired.
login_input: "y"
env:
  MODEL_KEY: "{{model_key}}"
  OPENCODE_DISABLE_AUTOUPDATE: 1
  OPENCODE_DISABLE_MODELS_FETCH: 1
  OPENCODE_DISABLE_DEFAULT_PLUGINS: 1
  OPENCODE_DISABLE_LSP_DOWNLOAD: 1
  OPENCODE_DISABLE_CLAUDE_CODE: 1
  OPENCODE_DISABLE_EXTERNAL_SKILLS: 1
  # Otherwise it fetches a plugin in the background.
  npm_config_offline: true
files:
  .config/opencode/opencode.json:
    autoupdate: false
    share: disabled
    snapshot: false
    lsp: false
    formatter: false
    model: mock/{{model}}
    enabled_providers: [mock]
    provider:
      mock:
        npm: "@ai-sdk/openai-compatible"
        options: {baseURL: "{{model_url}}/v1", apiKey: "{env:MODEL_KEY}"}
        models:
          "{{model}}": {tool_call: true, modalities: {input: [text, image, audio, pdf], output: [text]}}
    # Checks make the same call many times.
    permission: {doom_loop: allow, bash: deny, edit: deny, webfetch: deny}
    mcp: "{{servers}}"
servers:
  stdio: {type: local, command: ["{{command}}", "{{args}}"], environment: "{{env}}", timeout: "{{request_timeout_ms}}"}
  http:
    type: remote
    url: "{{url}}"
    headers: "{{headers}}"
    timeout: "{{request_timeout_ms}}"
    oauth: {callbackPort: "{{login_port}}"}
