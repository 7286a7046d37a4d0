"""What the client raises."""


class ClientError(Exception):
    """The client refuses or cannot go on."""


class RpcError(ClientError):
    """A JSON-RPC error, from the server or for it."""

    def __init__(self, code, message, data=None):
        super().__init__(message)
        self.code, self.data = code, data

    @classmethod
    def parse(cls, error):
        if not isinstance(error, dict):
            return cls(None, f"the server sent a malformed error: {error!r}")
        return cls(error.get("code"), str(error.get("message")), error.get("data"))


class ConnectFailed(ClientError):
    """No connection came about."""

    def __init__(self, server, cause):
        super().__init__(f"cannot connect to {server}: {cause}")
        self.code = getattr(cause, "code", None)


class ConnectionLost(ClientError):
    pass


class StreamBroken(ConnectionLost):
    """A response stream ended before its reply."""


class TooLarge(ClientError):
    pass


class TimedOut(ClientError):
    pass


class HttpError(ClientError):
    def __init__(self, status):
        super().__init__(f"the server answered HTTP {status}")
        self.status = status


class SessionExpired(ClientError):
    pass


class AuthError(ClientError):
    pass


class GrantRefused(AuthError):
    """The token endpoint said no."""

    def __init__(self, reason):
        super().__init__(f"the token endpoint refused: {reason}")
        self.reason = reason
