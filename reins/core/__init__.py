"""The vocabulary and the pure logic of a turn. Nothing here does I/O."""
