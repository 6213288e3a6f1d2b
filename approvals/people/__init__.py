"""People, their groups and tokens, and what each may see."""
