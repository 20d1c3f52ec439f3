"""Ready ladders, in TOML."""
