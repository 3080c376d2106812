"""Internal: frozen values that the other layers exchange."""
