"""The theatre's web page and its server."""
