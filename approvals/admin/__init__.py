"""The operator's pages: agents, policies and people. And the people API."""
