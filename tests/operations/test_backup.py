import json
import stat
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from tests.operations.sites import served, staffed
from tests.support.api import claims, code, ok
from tests.support.examples import THIEF, bill, fee
from tests.support.servers import Installation

ODD = {"text": "a\0b \U0001f600", "number": 2**70}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A store in use: backed up beside its server as `hot`, and, once that has stopped, as `cold`."""
    installed = staffed(folder := tmp_path_factory.mktemp("old"))
    made = SimpleNamespace(installed=installed, hot=folder / "hot.zip", cold=folder / "cold.zip")
    with served(installed) as server:
        task = bill(server.agent)
        made.held, made.approved = fee(task), server.ana.approve(task.propose("write", ODD))
        made.sent = ok(server.agent.dispatch(server.ana.approve(task.propose("write"))))
        installed.run("backup", made.hot)
        server.agent.task("This comes after the first backup.")
    installed.run("ledger", "verify")
    installed.run("backup", made.cold, "--without-key")
    made.key = (folder / "data" / "master.key").read_text().strip()
    return made


def tables(file):
    with ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name.startswith("tables/")]
        return {name: sorted(archive.read(name).splitlines()) for name in names}


def rewritten(source, target, name, change):
    with ZipFile(source) as original, ZipFile(target, "w") as copy:
        for each in original.namelist():
            copy.writestr(each, change(original.read(each)) if each == name else original.read(each))
    return target


def refusal(installed, *arguments):
    done = installed.run(*arguments, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def test_a_backup_is_private_and_its_content_stays_sealed(old):
    assert stat.S_IMODE(old.hot.stat().st_mode) == 0o600
    assert tables(old.hot)["tables/provenance_record.jsonl"]
    assert THIEF not in str(tables(old.hot))
    with ZipFile(old.cold) as archive:
        assert not any(old.key.encode() in archive.read(name) for name in archive.namelist())


def test_a_restored_store_goes_on_but_spends_no_approval_a_second_time(old, tmp_path):
    new = Installation(tmp_path)
    assert "intact" in new.run("restore", old.hot).stdout
    with served(new, old.installed.secrets) as server:
        assert claims(server, old.sent["receipt"])["digest"] == old.sent["digest"]
        assert code(server.agent.dispatch(old.sent)) == (409, "already_dispatched")
        assert server.agent.dispatch(old.approved).json()["state"] == "voided"
        assert ok(server.agent.dispatch(server.ana.approve(old.held)))["arguments"]["recipient"] == THIEF
    assert "already in use" in refusal(new, "restore", old.hot)


def test_a_move_to_postgresql_and_back_keeps_every_row(old, own_services, tmp_path):
    url = own_services[0].new_database()
    scaled = Installation(tmp_path, DATABASE_URL=url, ARGUS_MASTER_KEY=old.key)
    scaled.run("restore", old.cold, "--move")
    scaled.run("backup", moved := tmp_path / "moved.zip")
    assert tables(moved) == tables(old.cold)
    with served(scaled, old.installed.secrets) as server:
        assert ok(server.agent.dispatch(old.approved))["arguments"] == ODD
        assert server.ana.approve(fee(bill(server.agent)))["state"] == "approved"
    scaled.run("backup", moved)
    assert "intact" in Installation(tmp_path / "back").run("restore", moved).stdout


def test_a_backup_needs_its_own_key(old, tmp_path):
    assert "no key in it" in refusal(Installation(tmp_path), "restore", old.cold)
    assert "another master key" in refusal(
        Installation(tmp_path, ARGUS_MASTER_KEY="ab" * 32), "restore", old.hot
    )


def test_later_checkpoints_are_never_restored_over(old, tmp_path):
    later = old.installed.folder / "data" / "checkpoints"
    assert "Move them elsewhere" in refusal(
        Installation(tmp_path, ARGUS_CHECKPOINT_DIR=str(later)), "restore", old.hot
    )


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("tables/provenance_task.jsonl", lambda _: b"", "damaged"),
        ("manifest.json", lambda text: text.replace(b"0001_initial", b"0099_later"), "newer version"),
    ],
)
def test_a_failed_restore_leaves_nothing_behind(old, tmp_path, name, change, said):
    bad = rewritten(old.hot, tmp_path / "bad.zip", name, change)
    assert said in refusal(Installation(tmp_path), "restore", bad)
    assert {path.name for path in (tmp_path / "data").iterdir()} <= {"setup.lock"}


def test_a_backup_whose_history_was_edited_does_not_pass(old, tmp_path):
    def rename(text):
        rows = [json.loads(line) | {"actor": "person:eve"} for line in text.splitlines()]
        return "".join(json.dumps(row) + "\n" for row in rows)

    bad = rewritten(old.cold, tmp_path / "bad.zip", "tables/provenance_event.jsonl", rename)
    assert "changed" in refusal(Installation(tmp_path, ARGUS_MASTER_KEY=old.key), "restore", bad)


def test_a_mistyped_folder_does_not_replace_a_good_backup_with_an_empty_one(tmp_path):
    (file := tmp_path / "nightly.zip").write_text("good")
    assert "no store here" in refusal(Installation(tmp_path), "backup", file)
    assert file.read_text() == "good"
