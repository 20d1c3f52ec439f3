"""The API for quest authors."""
