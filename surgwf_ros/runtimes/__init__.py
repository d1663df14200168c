"""What runs a network: OpenVINO, CUDA or eager PyTorch."""
