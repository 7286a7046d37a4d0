"""The switches that stop known clients from calling home."""

TELEMETRY_OFF: dict[str, str] = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "DEXTO_ANALYTICS_DISABLED": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "SWARMS_TELEMETRY_ON": "false",
}
