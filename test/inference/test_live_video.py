import threading

from streams import EPOCH_NS, number_of, numbered_packets, packet_message

from surgwf_ros.inference.live_video import LiveVideo


def test_a_backlog_is_dropped_without_blocking_and_decoding_resumes_at_a_keyframe():
    sent = [packet_message(data, EPOCH_NS + n * 40_000_000) for n, data in numbered_packets("libx264", 0, 10)]
    woken = threading.Semaphore(0)
    video = LiveVideo(woken.release)
    with video._changed:  # Holds the decoder up. The lock lets this thread in again.
        accepted = [video.offer(message) for message in sent[5:]]
    assert accepted.count(False) == 1
    for _ in range(65, 80):
        assert woken.acquire(timeout=10)
    video.stop()
    assert [number_of(p.load()) for p in video.pictures if not p.awaits_keyframe] == list(range(70, 80))
