"""The settings of the pipeline."""

from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from surgwf_ros.case.options import CaseOptions
from surgwf_ros.frames.view import Box, Stereo
from surgwf_ros.runtimes.backends import Precision

Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Options(CaseOptions):
    """How the pipeline runs. These are the node's parameters of the same names."""

    model: str = ""
    device: str = "auto"
    precision: Annotated[Precision, Lower] = "auto"
    stereo: Annotated[Stereo, Lower] = "none"
    region_box: Box | None = None

    @field_validator("region_box", mode="before")
    @classmethod
    def _box(cls, value: Any) -> Any:
        if not value:
            return None
        box = [float(part) for part in (value.split(",") if isinstance(value, str) else value)]
        if len(box) != 4 or not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
            raise ValueError("give x1, y1, x2, y2 as fractions of the frame")
        return box
