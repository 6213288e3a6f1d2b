"""`argus-gate mcp`: an MCP server that stands in front of another."""
