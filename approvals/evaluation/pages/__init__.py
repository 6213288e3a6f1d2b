"""The pages under /evaluations."""
