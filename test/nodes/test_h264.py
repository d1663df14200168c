"""A camera that sends H.264."""

import time

from rig import until
from sensor_msgs.msg import CompressedImage
from streams import encode
from surgwf_ros.msg import WorkflowState


def test_a_stream_joined_late_or_with_a_loss_is_labelled_only_from_a_keyframe(rig):
    packets = encode([rig.picture() for _ in range(60)], gop=10)
    rig.monitor(rate_hz=120)
    publisher = rig.publisher(CompressedImage, 100)
    time.sleep(0.3)  # The subscription matches a moment after the publisher does.
    answers = {}
    for number, data in packets[3:24] + packets[25:]:
        image = rig.image({"format": "h264", "data": data}, stamp_s=1000 + number / 25)
        publisher.publish(image)
        answers[number] = until(lambda sent=image: [s for s in rig.workflow if s.header == sent.header], 10)[
            0
        ]
    unlabelled = [number for number, state in answers.items() if state.status != WorkflowState.STATUS_OK]
    assert unlabelled == [*range(3, 10), *range(25, 30)]
    assert all(
        "keyframe" in answers[number].reason and answers[number].phase.id == -1 for number in unlabelled
    )
    assert answers[59].phase.name == "Preparing"
