"""`ClientSessionGroup` of the official Python SDK."""
