"""A model's opinions of records and calls. Only `models`, `opinions` and `dockets` need Django."""
