"""An HTTP API that starts and steers mock servers, for tests in any language."""
