"""Django's PostgreSQL backend, with a quicker recovery from a restart of the server."""
