name: gemini-cli
dialect: gemini
command: [gemini, -m, "{{model}}", -p, "{{prompt}}"]
env:
  GEMINI_API_KEY: "{{model_key}}"
  GOOGLE_GEMINI_BASE_URL: "{{model_url}}"
  GEMINI_CLI_NO_RELAUNCH: true
files:
  .gemini/settings.json:
    security: {auth: {selectedType: gemini-api-key}, folderTrust: {enabled: false}}
    general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
    privacy: {usageStatisticsEnabled: false}
    telemetry: {enabled: false}
    # Checks make the same call many times.
    model: {disableLoopDetection: true}
    tools: {useRipgrep: false}
    mcpServers: "{{servers}}"
servers:
  stdio: {command: "{{command}}", args: "{{args}}", env: "{{env}}", trust: true, timeout: "{{request_timeout_ms}}"}
  http: {httpUrl: "{{url}}", headers: "{{headers}}", trust: true, timeout: "{{request_timeout_ms}}"}
