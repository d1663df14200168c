"""The colours, other than the red of tissue, that a bundle has learned to work in."""

import cv2
import numpy as np

from surgwf_ros.frames.view import DARK, brightness

# Bundles store one number for each of these.
HUES = (
    "red",
    "orange",
    "yellow",
    "lime",
    "green",
    "mint",
    "cyan",
    "azure",
    "blue",
    "violet",
    "magenta",
    "rose",
)
COLOURS = (*HUES, "neutral")
_NEUTRAL = len(HUES)
_HUE_STEP = 180 // len(HUES)  # OpenCV's hues run from 0 to 180.
_MIN_SATURATION = 33  # Of 255. A pixel with less has no channel that is 1.15 times another.
_MIN_KNOWN_SHARE = 0.4  # Of a view's lit pixels.
# A colour is learned if it leads in this share of the frames. Labelled time also holds glimpses of the
# theatre, which is mostly neutral, and those must not be learned.
_MIN_FRAMES = np.array([0.05] * len(HUES) + [0.25])


def colour_shares(thumbnail: np.ndarray) -> np.ndarray:
    """Return the share of the lit pixels that each of COLOURS has."""
    hue, saturation, _ = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2HSV)[brightness(thumbnail) > DARK].T
    nearest_hue = (hue + _HUE_STEP // 2) // _HUE_STEP % len(HUES)
    colours = np.where(saturation < _MIN_SATURATION, _NEUTRAL, nearest_hue)
    return np.bincount(colours, minlength=len(COLOURS)) / max(1, len(colours))


class Palette:
    """`frame_shares` is, for each learned colour, the share of the training frames in which it led."""

    def __init__(self, frame_shares: np.ndarray | None = None) -> None:
        self.frame_shares = np.zeros(len(COLOURS), np.float32) if frame_shares is None else frame_shares
        learned = self.frame_shares > 0
        hues = learned[:_NEUTRAL]
        self._known = np.append(hues | np.roll(hues, 1) | np.roll(hues, -1), learned[_NEUTRAL])

    @classmethod
    def learn(cls, not_red: np.ndarray, frames: int) -> "Palette":
        """Take the colour shares (N, COLOURS) of those among `frames` that show no red tissue."""
        shares = np.bincount(not_red.argmax(1), minlength=len(COLOURS)) / max(1, frames)
        return cls(np.where(shares >= _MIN_FRAMES, shares, 0).astype(np.float32))

    @property
    def names(self) -> list[str]:
        return [name for name, share in zip(COLOURS, self.frame_shares, strict=True) if share]

    @property
    def is_usual(self) -> bool:
        """Say if most training frames had these colours. If not, they may be those of the theatre."""
        return bool(self.frame_shares.sum() > 0.5)

    def covers(self, shares: np.ndarray) -> np.ndarray:
        """Judge views by their colour shares (..., COLOURS)."""
        return shares @ self._known >= _MIN_KNOWN_SHARE

    def accepts(self, thumbnail: np.ndarray) -> bool:
        return bool(self._known.any() and self.covers(colour_shares(thumbnail)))


# Which colours are usable is known only once all cases are read.
EVERY_COLOUR = Palette(np.ones(len(COLOURS)))
