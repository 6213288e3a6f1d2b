"""An action from its proposal to its outcome."""
