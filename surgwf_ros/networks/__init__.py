"""The PyTorch networks. Only `specs` and `families` can be imported without torch."""
