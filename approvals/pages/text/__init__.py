"""Showing text that an agent or an attacker wrote."""
