"""The ledger and retention."""
