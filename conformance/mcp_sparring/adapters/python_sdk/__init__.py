"""The official Python SDK. The adapters of clients that are built on it share these modules."""
