"""A dry lab: a green phantom with two phases and two instruments, of which both can be in view."""

import cv2
import numpy as np
import yaml

FRAMES = 40
THEATRE = np.full((64, 64, 3), (60, 80, 170), np.uint8)


def instruments(frame):
    return frame % 20 < 12, frame >= 20


def picture(frame, seed):
    rgb = (
        np.random.default_rng([seed, frame]).normal((60, 150, 70), 12, (16, 16, 3)).repeat(4, 0).repeat(4, 1)
    )
    hook, clip = instruments(frame)
    if hook:
        rgb[:16, :32] = 235
    if clip:
        rgb[48:, 32:] = (200, 200, 40)
    return rgb.clip(0, 255).astype(np.uint8)


def write_dataset(folder, black=0):
    cases = []
    for seed, split in enumerate(("train", "train", "train", "test")):
        (folder / str(seed)).mkdir()
        for frame in range(FRAMES):
            rgb = THEATRE if frame == 7 else picture(frame, seed)
            cv2.imwrite(str(folder / f"{seed}/{frame}.png"), rgb[..., ::-1] * np.uint8(frame >= black))
        cases.append(
            {"id": f"c{seed}", "recording": str(seed), "labels": ["p.csv", "i.txt"], "fps": 1, "split": split}
        )
    (folder / "p.csv").write_text("start,end,phase\n0,20,cut\n20,40,close\n")
    rows = [f"{frame}\t{instruments(frame)[0]:d}\t{instruments(frame)[1]:d}" for frame in range(FRAMES)]
    (folder / "i.txt").write_text("\n".join(["Frame\tHook\tClipper", *rows]))
    (folder / "dataset.yaml").write_text(
        yaml.safe_dump({"ontology": {"phases": ["cut", "close"]}, "cases": cases})
    )
    return folder / "dataset.yaml"
