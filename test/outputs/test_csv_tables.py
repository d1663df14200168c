from pathlib import Path

import pytest

from surgwf_ros.errors import InputError
from surgwf_ros.outputs.csv_tables import alert_writer, read_alert_rows, read_timeline_rows, timeline_writer

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("name", "read", "writer"),
    [
        ("timeline-v1.csv", read_timeline_rows, timeline_writer),
        ("alerts-v1.csv", read_alert_rows, alert_writer),
    ],
)
def test_an_earlier_versions_table_is_read_and_written_back_unchanged(tmp_path, name, read, writer):
    with writer(tmp_path / name) as write:
        for row in read(HERE / name):
            write(row)
    earlier = [line.split(",") for line in (HERE / name).read_text().splitlines()]
    written = [line.split(",") for line in (tmp_path / name).read_text().splitlines()]
    assert [
        new[: len(old)] for old, new in zip(earlier, written, strict=True)
    ] == earlier  # New columns come last.


def test_a_row_that_was_cut_short_is_named(tmp_path):
    path = tmp_path / "timeline.csv"
    path.write_text((HERE / "timeline-v1.csv").read_text() + "999.000,ok\n")
    with pytest.raises(InputError, match="row 5: not as `analyze` wrote it"):
        list(read_timeline_rows(path))
