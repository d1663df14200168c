"""The video that real rigs send."""

import os

import numpy as np
from pictures import FORMATS, RAW, compressed_fields, raw_fields
from rclpy.qos import qos_profile_sensor_data
from rig import until
from sensor_msgs.msg import CompressedImage, Image
from support import ROOT
from surgwf_ros.msg import PringleState, WorkflowState


def region_colour(rig, publisher, fields):
    state = rig.answer(publisher, fields)
    assert state.status == WorkflowState.STATUS_OK, (fields.get("encoding"), state.reason)
    heard = len(rig.pringle)
    rig.answer(publisher, fields)
    return np.array(until(lambda: rig.pringle[heard:])[-1].region.colour)


def test_a_late_camera_and_its_replacements_need_no_restart(rig):
    rig.monitor()
    for kind, qos, size in (
        (Image, 1, (640, 480)),
        (Image, qos_profile_sensor_data, (320, 240)),
        (CompressedImage, 1, (1300, 1024)),
    ):
        publisher = rig.publisher(kind, qos)
        fields = (raw_fields if kind is Image else compressed_fields)(rig.picture(size))
        assert rig.answer(publisher, fields).phase.name == "Preparing"
    assert "reliably" in rig.log
    assert "best effort" in rig.log


def test_a_mute_publisher_of_another_type_does_not_keep_the_camera_out(rig):
    rig.monitor()
    camera = rig.publisher()
    rig.answer(camera)
    rig.node.create_publisher(CompressedImage, "image", 1)
    until(lambda: "reading sensor_msgs/msg/CompressedImage" in rig.log)
    assert rig.answer(camera).phase.name == "Preparing"


def test_a_mistyped_topic_and_a_mute_publisher_are_told_apart(rig):
    rig.node.create_publisher(Image, "left/image_raw", 1)
    rig.monitor(video_timeout_s=1)
    until(lambda: "nobody publishes" in rig.log, 10)
    assert f"{rig.namespace}/left/image_raw" in rig.log
    assert rig.workflow[-1].status == WorkflowState.STATUS_NO_VIDEO
    rig.publisher()
    until(lambda: "shared memory" in rig.log and "message size" in rig.log, 10)


def test_every_encoding_gives_the_same_colour(rig):
    rig.monitor(rate_hz=60)
    for kind, names, fields in ((Image, RAW, raw_fields), (CompressedImage, FORMATS, compressed_fields)):
        publisher = rig.publisher(kind)
        for number, name in enumerate(names):
            rgb = rig.camera.render(50 + number)
            expected = region_colour(rig, publisher, fields(rgb, names[0]))
            assert expected[0] > 1.2 * expected[2]
            assert np.abs(region_colour(rig, publisher, fields(rgb, name)) - expected).max() < 12


def test_padded_rows_give_the_same_pixels(rig):
    rig.monitor(rate_hz=60)
    publisher, rgb = rig.publisher(), rig.picture((1301, 976))
    assert (
        region_colour(rig, publisher, raw_fields(rgb, padding=1))
        == region_colour(rig, publisher, raw_fields(rgb))
    ).all()


def test_bad_frames_are_counted_named_once_and_survived(rig):
    rig.monitor(rate_hz=60)
    publisher, good = rig.publisher(), raw_fields(rig.picture())
    for fields, cause in (
        (good | {"data": b"short"}, "5 bytes"),
        (good | {"encoding": "h264"}, "h264"),
        (good | {"height": 10**6}, "over the limit"),
    ):
        for _ in range(2):
            state = rig.answer(publisher, fields)
        assert (state.status, state.phase.id) == (WorkflowState.STATUS_UNUSABLE_VIEW, -1)
        assert cause in state.reason
        assert rig.log.count(cause) == 1
    assert rig.answer(publisher).status == WorkflowState.STATUS_OK
    publisher = rig.publisher(CompressedImage)
    for _ in range(2):
        rig.answer(publisher, {"format": "16UC1; compressedDepth", "data": bytes(64)})
    assert rig.log.count("compressedDepth") == 1
    until(lambda: int(rig.health()[1]["frames_undecodable"]) >= 8)


def test_a_grey_picture_gives_no_verdict_and_says_why(rig):
    rig.monitor()
    rig.call("set_clamp", data=True)
    rig.answer(
        rig.publisher(CompressedImage), compressed_fields(rig.picture(), "yuv422_yuy2; jpeg compressed mono8")
    )
    until(lambda: "grey" in rig.pringle[-1].blocking_reason)
    assert rig.pringle[-1].blocking == PringleState.BLOCKING_UNKNOWN


def test_bursts_of_loss_are_warned_of(rig):
    rig.monitor()
    publisher = rig.publisher()
    rig.stream(publisher, 4.3, lambda t: rig.image(stamp_s=100 + t) if t % 2 < 0.2 else None, hz=30)
    until(lambda: "lost" in rig.health()[0].message)
    answered = [state for state in rig.workflow if state.status == WorkflowState.STATUS_OK]
    assert {state.phase.name for state in answered} == {"Preparing"}
    assert {"device", "input_rate_hz", "frames_dropped", "encoder_latency_ms"} <= rig.health()[1].keys()


def test_unusable_and_missing_video_blank_the_labels(rig):
    rig.monitor(video_timeout_s=1)
    publisher = rig.publisher()
    for value, cause in ((0, "black"), (255, "blown out"), ((60, 130, 160), "outside the body")):
        state = rig.answer(publisher, raw_fields(np.full((240, 320, 3), value, np.uint8)))
        assert (state.status, state.phase.id, state.step.name) == (WorkflowState.STATUS_UNUSABLE_VIEW, -1, "")
        assert cause in state.reason
    still = raw_fields(rig.picture())
    until(lambda: "frozen" in rig.answer(publisher, still).reason)
    last = rig.answer(publisher)
    until(lambda: rig.workflow[-1].status == WorkflowState.STATUS_NO_VIDEO)
    stale = rig.workflow[-1]
    assert (stale.phase.id, stale.header.frame_id) == (-1, last.header.frame_id)
    assert stale.frame_age_s > 1


def test_one_eye_of_a_stereo_pair_is_used(rig):
    rig.monitor(stereo="right")
    rgb = rig.picture()
    state = rig.answer(rig.publisher(), raw_fields(np.hstack([np.full_like(rgb, (60, 130, 160)), rgb])))
    assert state.status == WorkflowState.STATUS_OK
    assert until(lambda: [s for s in rig.pringle if s.region.source])[0].region.x1 >= 0.5


def test_the_overlay_shows_tissue_and_blanks_the_theatre(rig):
    rig.monitor()
    publisher, overlays = rig.publisher(), []
    rig.node.create_subscription(Image, "overlay", overlays.append, 5)
    for fields, shown in (
        (None, True),
        (raw_fields(np.full((240, 320, 3), (60, 130, 160), np.uint8)), False),
    ):
        header = rig.answer(publisher, fields).header
        overlay = until(
            lambda header=header: next(
                (
                    o
                    for o in overlays
                    if (o.header.stamp.sec, o.header.stamp.nanosec)
                    >= (header.stamp.sec, header.stamp.nanosec)
                ),
                None,
            )
        )
        assert np.reshape(overlay.data, (overlay.height, overlay.width, 3))[200:350].any() == shown


def test_the_shipped_dds_profile_parses(rig):
    # Its UDP transport would reach beyond loopback, so only its shared memory is used here.
    profile = (
        (ROOT / "config" / "fastdds_large_images.xml")
        .read_text()
        .replace("          <transport_id>udp</transport_id>\n", "")
    )
    (rig.folder / "profile.xml").write_text(profile)
    rig.monitor(env=os.environ | {"FASTRTPS_DEFAULT_PROFILES_FILE": str(rig.folder / "profile.xml")})
    assert rig.answer(rig.publisher()).status == WorkflowState.STATUS_OK
    assert "XML" not in rig.log
