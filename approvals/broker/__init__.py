"""The credential broker: Argus makes a tool call itself, so that the agent never holds the secret."""
