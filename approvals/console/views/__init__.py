"""The pages under /security."""
