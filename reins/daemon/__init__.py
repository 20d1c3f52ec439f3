"""The unattended driver: scheduling, pacing, reloading and signals."""
