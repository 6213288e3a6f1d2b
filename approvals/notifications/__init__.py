"""Telling people and agents what waits for them, from an outbox, with a link and no content."""
