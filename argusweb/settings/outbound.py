"""What Argus itself sends: brokered calls, webhooks, chat and email."""
