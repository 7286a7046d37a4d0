name: tiny-agents
dialect: openai-chat
command: [tiny-agents, run, "{{home}}/agent"]
# It has no flag for one prompt, and at the end of stdin it prompts its model for ever.
input: "{{prompt}}\n"
stop: [SIGINT, SIGINT]
env:
  HF_HUB_DISABLE_TELEMETRY: 1
  HF_HUB_DISABLE_UPDATE_CHECK: 1
  HF_HUB_DISABLE_IMPLICIT_TOKEN: 1
  HF_TOKEN: "{{model_key}}"
files:
  agent/agent.json:
    model: "{{model}}"
    endpointUrl: "{{model_url}}/v1"
    servers: "{{server_list}}"
servers:
  stdio: {type: stdio, command: "{{command}}", args: "{{args}}", env: "{{env}}"}
  http: {type: http, url: "{{url}}", headers: "{{headers}}"}
