import hashlib
import os
from pathlib import Path

import pytest

from bandsift.errors import InputError
from bandsift.planning import stamps
from bandsift.planning.stamps import (
    EPOCH_TIME,
    STATE,
    date_results,
    digest,
    stamp_of,
    verify_inputs,
    write_stamp,
)

FIRST, SECOND, RESULT = Path("first.nc"), Path("second.nc"), Path("result.nc")


@pytest.fixture(autouse=True)
def finished_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stamps._digest.cache_clear()
    for path in (FIRST, SECOND, RESULT):
        path.write_text(path.name)
    write_stamp([RESULT], "recipe", verify_inputs([FIRST, SECOND]))


def is_accepted(inputs=(FIRST, SECOND), fingerprint="recipe", **options):
    date_results([RESULT], fingerprint, inputs, **options)
    return RESULT.lstat().st_mtime > EPOCH_TIME


def test_a_result_found_stale_gets_its_time_back_with_its_recipe():
    made = RESULT.stat().st_mtime_ns
    assert not is_accepted(fingerprint="another")
    assert is_accepted()
    assert RESULT.stat().st_mtime_ns == made


def test_other_inputs_make_a_result_stale_however_old_they_are():
    assert not is_accepted([FIRST])
    assert not is_accepted([FIRST, SECOND, Path("third.nc")])
    assert is_accepted([SECOND, FIRST])


def test_a_job_that_waits_for_a_checkpoint_is_judged_by_all_that_it_read():
    assert is_accepted([FIRST], all_known=False)
    assert not is_accepted([Path("third.nc")], all_known=False)
    SECOND.write_text("changed")
    assert not is_accepted([FIRST], all_known=False)


def test_any_damage_to_a_stamp_makes_its_result_stale():
    stamp = stamp_of([RESULT])
    whole = stamp.read_bytes()
    for place in range(len(whole)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        for damaged in (whole[:place], flipped):
            stamp.write_bytes(damaged)
            assert not is_accepted()


def test_a_linked_result_is_dated_by_its_link():
    elsewhere = RESULT.rename("elsewhere.nc")
    RESULT.symlink_to(elsewhere)
    assert not is_accepted(fingerprint="another")
    assert elsewhere.stat().st_mtime > EPOCH_TIME


def test_a_damaged_memo_is_not_believed():
    content = bytes(stamps.REMEMBER_ABOVE_BYTES + 1)
    FIRST.write_bytes(content)
    right = hashlib.sha256(content).hexdigest()
    assert digest(FIRST) == right
    (memo,) = (STATE / "digests").iterdir()
    for damaged in (memo.read_bytes().replace(right.encode(), right[::-1].encode()), b"\xff", b""):
        memo.write_bytes(damaged)
        stamps._digest.cache_clear()
        assert digest(FIRST) == right


def test_a_large_file_is_read_again_though_its_size_and_time_are_kept():
    FIRST.write_bytes(bytes(stamps.REMEMBER_ABOVE_BYTES + 1))
    status, before = FIRST.stat(), digest(FIRST)
    while FIRST.stat().st_ctime_ns == status.st_ctime_ns:
        FIRST.write_bytes(b"\1" * status.st_size)
        os.utime(FIRST, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digest(FIRST) != before


def test_a_job_refuses_an_input_that_was_damaged_after_planning():
    RESULT.write_text("damaged")
    with pytest.raises(InputError, match=r"result\.nc has changed since it was written"):
        verify_inputs([RESULT])
    assert not is_accepted()
