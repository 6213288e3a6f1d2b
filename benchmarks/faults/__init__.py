"""Crashes under load, on a throwaway PostgreSQL and Redis. docs/operating.md has the method and the result."""
