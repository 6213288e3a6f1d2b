"""The facts: agents, policies, tasks, records, proposals and events."""
