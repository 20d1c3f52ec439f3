"""Any fields from any documents: a quest.md to copy."""
