from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from detectors.errors import InputError
from guard.events.secret import default_secret, secret_file
from tests.support import said
from tests.support.servers import turnguard


def test_what_a_default_guard_stored_is_forgotten_across_its_restarts(start_guard, sqlite, stored):
    for _ in range(2):
        start_guard(events=sqlite).chat(said.HIGH, headers={"x-turnguard-conversation": "ticket-7"})
    stored(sqlite, 2)
    assert "Events deleted: 2." in turnguard("forget", "ticket-7", "--events", sqlite).stdout


def test_workers_that_start_together_share_one_secret_that_only_its_owner_reads(sqlite):
    store = Path(sqlite)
    with ThreadPoolExecutor(8) as pool:
        [secret] = {made.get_secret_value() for made in pool.map(default_secret, [store] * 8)}
    file = secret_file(store)
    assert file.read_text().strip() == secret
    assert list(file.parent.iterdir()) == [file]
    assert file.stat().st_mode & 0o777 == 0o600

    file.chmod(0o644)  # as a careless restore leaves it
    assert default_secret(store).get_secret_value() == secret
    assert file.stat().st_mode & 0o777 == 0o600


def test_without_a_state_folder_the_secret_is_kept_beside_the_store(sqlite, tmp_path):
    (tmp_path / "state").touch()
    assert default_secret(Path(sqlite)) == default_secret(Path(sqlite))
    assert Path(f"{sqlite}.secret").stat().st_mode & 0o777 == 0o600


def test_replicas_must_be_given_a_secret(start_guard):
    with pytest.raises(InputError, match="PostgreSQL need secret"):
        start_guard(events="postgresql://guard@127.0.0.1/events", secret=None)
