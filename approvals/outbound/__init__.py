"""How Argus reaches other servers: the address guard, and HTTP through it."""
