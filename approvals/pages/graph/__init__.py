"""The provenance graph, drawn on the server."""
