"""Opening a connection: the handshake, versions, capabilities and the two eras."""
