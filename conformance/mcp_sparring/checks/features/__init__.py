"""What a client may offer a server: input, subscriptions and icons."""
