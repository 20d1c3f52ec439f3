"""What the commands do to a run: find it, seed it, set it up, drive it by hand, and check it."""
