"""Showing a run to a person: one item's story, and the HTML report."""
