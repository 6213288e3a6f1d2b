PERIODIC: dict[str, float] = {}
