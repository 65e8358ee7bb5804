"""Saving and locking a file."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import Mesh, SignBook, SkinModel
from engine.core.locks import locked_file
from support import contents, posix


def test_editors_of_one_file_take_turns_and_leave_no_lock(tmp_path):
    def count_up(_):
        with locked_file(path):
            path.write_text(str(int(path.read_text()) + 1))

    (path := tmp_path / "count").write_text("0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count_up, range(300)))
    assert contents(tmp_path) == {"count": b"300"}


@posix
@pytest.mark.parametrize("thing", [SignBook, Mesh.empty, SkinModel.default])
def test_saving_keeps_a_link_and_the_file_s_mode(tmp_path, thing):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link.ply").symlink_to("real")
    thing().save(link)
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode), real.stat().st_size > 0) == (True, 0o600, True)
