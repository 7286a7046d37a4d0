name: qwen-code
dialect: openai-chat
command: [qwen, -p, "{{prompt}}"]
env:
  OPENAI_API_KEY: "{{model_key}}"
  OPENAI_BASE_URL: "{{model_url}}/v1"
  OPENAI_MODEL: "{{model}}"
  QWEN_CODE_NO_RELAUNCH: true
files:
  .qwen/settings.json:
    security: {auth: {selectedType: openai}}
    general: {enableAutoUpdate: false}
    privacy: {usageStatisticsEnabled: false}
    telemetry: {enabled: false}
    # Otherwise the tools are behind a search.
    tools: {toolSearch: {enabled: false}, approvalMode: default, useRipgrep: false}
    memory: {enableManagedAutoMemory: false, enableManagedAutoDream: false}
    # Checks make the same call many times.
    model: {skipLoopDetection: true}
    mcpServers: "{{servers}}"
servers:
  stdio:
    command: "{{command}}"
    args: "{{args}}"
    env: "{{env}}"
    <<: &any {trust: true, timeout: "{{request_timeout_ms}}", discoveryTimeoutMs: "{{request_timeout_ms}}"}
  http: {httpUrl: "{{url}}", headers: "{{headers}}", <<: *any}
