"""gettext and JSON catalogs, translated."""
