"""The HTTP API. Views parse, call one service, and present."""
