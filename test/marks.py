"""Marks that must import where there is no ROS, OpenVINO or PyAV."""

import pytest
import torch

NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
