"""What may run: actions, needs, reviews and dispatch, with their API and pages."""
