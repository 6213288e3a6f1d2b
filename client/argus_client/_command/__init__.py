"""What `argus-gate` runs."""
