"""One self-contained HTML page on one or more cases."""
