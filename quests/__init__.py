"""The bundled quests, a folder for each."""
