"""Scripted agents. They run in their own process and know Argus only through the client."""
