import re

from support import surgwf_process


def test_the_doctor_reports_each_check(loaded):
    result = surgwf_process("doctor", "--device", "cpu")
    assert re.search(r"^agreement +ok ", result.stdout, re.MULTILINE), result.stderr
    assert re.search(r"^speed .* ms for a 1080p frame", result.stdout, re.MULTILINE)
    assert re.search(r"^DDS .* [1-9]\d* of 60 frames .* reliable", result.stdout, re.MULTILINE)
    assert result.returncode == int("FAILED" in result.stdout)
