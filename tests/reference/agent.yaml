name: reference-agent
version: "1.0"
dialect: openai-chat
revisions: [2025-11-25, 2026-07-28]
command: [python, -m, reference.agent, "{{prompt}}"]
env:
  MODEL_URL: "{{model_url}}/v1"
  MODEL_KEY: "{{model_key}}"
files:
  .agent/config.json:
    timeouts: {request: "{{request_timeout_ms}}", call: "{{call_timeout_ms}}"}
    servers: "{{server_list}}"
servers:
  stdio: {name: "{{name}}", transport: stdio, command: "{{command}}", args: "{{args}}", env: "{{env}}"}
  http: {name: "{{name}}", transport: http, url: "{{url}}", headers: "{{headers}}"}
