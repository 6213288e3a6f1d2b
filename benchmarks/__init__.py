"""Measurements. Run each from the root of a checkout, as in `.venv/bin/python -m benchmarks.speed`."""
