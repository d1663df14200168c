"""Label files as labs keep them."""
