"""The PyTorch networks. Only `specs` can be imported without torch."""
