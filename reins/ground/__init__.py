"""The gate's only way to the outside: HTTP, DNS, files and sandboxed commands."""
