# How to run your agent once against a mock model. Change the flags, variables and keys to its own.
name: my-agent
dialect: openai-chat # or openai-responses, gemini, anthropic
revisions: [2025-11-25]
command: [my-agent, --prompt, "{{prompt}}"] # runs one prompt and exits
env:
  OPENAI_BASE_URL: "{{model_url}}/v1"
  OPENAI_API_KEY: "{{model_key}}"
files: # under a scratch HOME, written as JSON, TOML or YAML by their names
  .my-agent/config.json:
    model: "{{model}}"
    mcpServers: "{{servers}}"
    # Here, turn off approvals, telemetry, updates, and any search that hides tools from the model.
servers: # one entry of {{servers}}, for each transport that it has
  stdio: {command: "{{command}}", args: "{{args}}", env: "{{env}}"}
  http: {url: "{{url}}", headers: "{{headers}}"}
# login: [my-agent, mcp, login, "{{name}}"]
