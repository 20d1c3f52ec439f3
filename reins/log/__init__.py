"""The Log on disk: append, lock, replay and index."""
