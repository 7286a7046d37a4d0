"""Tool names: whatever a client calls a tool, the call must reach that tool under its original name."""
