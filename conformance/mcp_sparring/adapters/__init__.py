"""The bundled adapters, one folder a client. Each runs in its client's environment."""
