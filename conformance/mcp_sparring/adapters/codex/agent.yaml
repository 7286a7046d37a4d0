name: codex
dialect: openai-responses
revisions: [2025-06-18, 2026-07-28]
command: [codex, exec, --skip-git-repo-check, --ephemeral, "{{prompt}}"]
login: [codex, mcp, login, "{{name}}"]
env:
  MODEL_KEY: "{{model_key}}"
files:
  .codex/config.toml:
    # A model that Codex knows would get the tools behind a search or a code tool.
    model: "{{model}}"
    model_provider: mock
    model_providers:
      mock:
        name: mock
        base_url: "{{model_url}}/v1"
        env_key: MODEL_KEY
        wire_api: responses
        request_max_retries: 0
        stream_max_retries: 0
    approval_policy: never
    sandbox_mode: read-only
    check_for_update_on_startup: false
    web_search: disabled
    analytics: {enabled: false}
    feedback: {enabled: false}
    features: {plugins: false, apps: false, shell_tool: false, shell_snapshot: false, mcp_2026_07_28: "{{modern}}"}
    # Otherwise it asks its model before a slow server is up.
    mcp_optional_startup_grace_ms: 0
    mcp_servers: "{{servers}}"
servers:
  stdio:
    command: "{{command}}"
    args: "{{args}}"
    env: "{{env}}"
    <<: &any
      default_tools_approval_mode: approve
      startup_timeout_sec: "{{request_timeout}}"
      tool_timeout_sec: "{{call_timeout}}"
  http: {url: "{{url}}", http_headers: "{{headers}}", <<: *any}
