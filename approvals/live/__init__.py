"""Waiting for news without a thread or a database connection each."""
