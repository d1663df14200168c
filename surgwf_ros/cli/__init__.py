"""The `surgwf` command."""
