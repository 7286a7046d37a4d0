"""Logins: discovery, registration, the authorization code flow, scopes and the use of tokens."""
