"""The bundled backends, a module for each."""
