name: fast-agent
dialect: openai-chat
command: [fast-agent, --no-update-check, go, --config-path, fast-agent.yaml, --servers, "{{names}}", --message, "{{prompt}}"]
env:
  GENERIC_API_KEY: "{{model_key}}"
files:
  project/fast-agent.yaml:
    default_model: mock
    generic: {base_url: "{{model_url}}/v1"}
    logger: {progress_display: false}
    mcp: {servers: "{{servers}}"}
  # A model that it does not know would get only text.
  project/.fast-agent/model-overlays/mock.yaml:
    name: mock
    provider: generic
    model: "{{model}}"
    metadata: {tokenizes: [text/plain, image/gif, image/jpeg, image/png, image/webp, audio/wav, application/pdf]}
servers:
  stdio:
    transport: stdio
    command: "{{command}}"
    args: "{{args}}"
    env: "{{env}}"
    read_timeout_seconds: "{{request_timeout}}"
  http:
    transport: http
    url: "{{url}}"
    headers: "{{headers}}"
    read_timeout_seconds: "{{request_timeout}}"
    http_read_timeout_seconds: "{{stream_timeout}}"
