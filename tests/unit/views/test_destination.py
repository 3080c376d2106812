import errno
import os

import pytest

from sizewright.base.errors import SizewrightError
from sizewright.cli.report import check_destination, write_whole


def test_a_failed_write_keeps_the_last_report(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SizewrightError, match="No space left"):
        write_whole(path, "new")
    assert [(one, one.read_text()) for one in tmp_path.iterdir()] == [(path, "old")]


def test_a_link_and_a_mode_are_kept(tmp_path):
    real, link = tmp_path / "real.html", tmp_path / "link.html"
    real.touch(0o600)
    link.symlink_to(real)
    write_whole(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


@pytest.mark.parametrize(
    ("name", "message"), [(".", "must name a file"), ("no/r.html", "does not exist"), ("in.json", "is read from")]
)
def test_a_wrong_destination_is_refused(tmp_path, name, message):
    (tmp_path / "in.json").touch()
    with pytest.raises(SizewrightError, match=message):
        check_destination(tmp_path / name, inputs=[tmp_path / "in.json"])
