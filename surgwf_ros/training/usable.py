"""Learn which views are usable, leave the others out, and account for them."""

import logging
from collections.abc import Sequence

import numpy as np

from surgwf_ros.errors import InputError
from surgwf_ros.frames.palette import Palette
from surgwf_ros.training.features import CaseFeatures

log = logging.getLogger(__name__)


def learn_palette(cases: Sequence[CaseFeatures]) -> Palette:
    """Learn from labelled time alone, since a recording may start long before the endoscope goes in."""
    not_red = []
    frames = 0
    for features in cases:
        labelled = features.case.is_labelled(features.times)
        not_red.append(features.rows["colour_shares"][labelled & features.is_not_red()])
        frames += int(labelled.sum())
    return Palette.learn(np.concatenate(not_red), frames)


def keep_usable(features: CaseFeatures, palette: Palette) -> None:
    """Drop the views whose colours are not the palette's. Refuse a case that loses most of its labelled frames."""
    case = features.case
    features.drop_outside(palette)
    lost = {reason: int(case.is_labelled(times).sum()) for reason, times in features.left_out.items()}
    kept = int(case.is_labelled(features.times).sum())
    total = sum(lost.values())
    counts = "; ".join(f"{count} because {reason}" for reason, count in lost.items() if count)
    account = f"case {case.id}: {total} of {kept + total} labelled frames are left out"
    if total > kept or len(features) == 0:
        raise InputError(f"{account} ({counts}); check its recording and labels, or remove the case")
    log.info("%s%s", account, f" ({counts})" if counts else "")
