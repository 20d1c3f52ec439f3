"""The contact email in each document."""
