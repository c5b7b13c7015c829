"""A damaged store rebuilt from every row that is still sound."""

import shutil
import sqlite3
import zlib
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from qrcaudit.core.plan import Plan
from qrcaudit.store import codec
from qrcaudit.store.database import FILE_NAME, SCHEMA, DamagedStore, explained, locked
from qrcaudit.store.salvage import Pages
from qrcaudit.store.store import REPAIR_NOTE, Store, StudyVersion

_PLANS_ROOT = 2  # the page of the schema's first table


def repair_store(folder: Path) -> str:
    """Rebuild the folder's store if it is damaged, and say what was done."""
    with suppress(DamagedStore), Store.read(folder) as store:
        store.verify()
        return "The store is sound, so nothing was changed."
    path, draft = folder / FILE_NAME, folder / f"{FILE_NAME}.draft"
    with locked(folder):
        try:
            draft.unlink(missing_ok=True)
            with (
                path.open("rb") as file,
                explained(folder),
                closing(sqlite3.connect(draft)) as connection,
            ):
                results, history_lost = _rebuild(Pages(file), connection)
            kept = _keep(path)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    warning = " Earlier versions of the study may be lost, and the audit will say so."
    return (
        f"Rebuilt the store with {results:,} sound result(s), and kept the damaged file as "
        f"{kept}.{warning if history_lost else ''} Repeat `qrcaudit run` to finish the study."
    )


def _keep(path: Path) -> Path:
    """Give the file a second name, so that the folder is never without a store."""
    names = (path.with_name(f"damaged-{number}.sqlite") for number in count(1))
    kept = next(name for name in names if not name.exists())
    try:
        kept.hardlink_to(path)
    except OSError:
        shutil.copyfile(path, kept)
    with suppress(FileNotFoundError):  # it must not be played back into the new file
        path.with_name(f"{path.name}-journal").replace(f"{kept}-journal")
    return kept


def _rebuild(pages: Pages, connection: sqlite3.Connection) -> tuple[int, bool]:
    """Returns the results kept, and whether the history of plans may have a gap."""
    connection.execute("PRAGMA journal_mode = MEMORY")
    connection.executescript(SCHEMA)
    needs: dict[str, list[str]] = {}  # the arrays that each record names
    history: dict[int, tuple[StudyVersion, Plan | None]] = {}
    lost_before = False
    for number, row in pages.rows():
        with suppress(zlib.error):
            match row:
                case (str(key), str(name), bytes(data)):
                    codec.unpack_array(data, key, name)
                    connection.execute("INSERT OR IGNORE INTO arrays VALUES (?, ?, ?)", row)
                case (str(key), bytes(data)) if key == REPAIR_NOTE:
                    lost_before = codec.unpack_json(data, key)["values"]["history_lost"]
                case (str(key), bytes(data)):
                    record = codec.unpack_json(data, key)
                    table = "outcomes" if "fit" in record else "records"
                    needs[key] = record.get("fit", record)["arrays"]
                    connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", row)
                case (None, bytes(version), bytes(plan)):
                    history[number] = _version(number, version, plan)
    _drop_incomplete(connection, needs)
    last = pages.last_row_id(_PLANS_ROOT)
    lost = lost_before or last != len(history) or last != max(history, default=0)
    _write_history(connection, [history[number] for number in sorted(history)], lost)
    connection.commit()
    return connection.execute("SELECT count(*) FROM outcomes").fetchone()[0], lost


def _version(number: int, version: bytes, plan: bytes) -> tuple[StudyVersion, Plan | None]:
    """One version of the study. Either half of its row is enough for the history."""
    sound = None
    with suppress(zlib.error):
        sound = codec.decoded(Plan, codec.unpack_json(plan, "plan", number))
    try:
        return codec.decoded(StudyVersion, codec.unpack_json(version, "edition", number)), sound
    except zlib.error:
        if sound is None:
            raise
        return StudyVersion.of(sound, {}, results_before=1), None


def _drop_incomplete(connection: sqlite3.Connection, needs: dict[str, list[str]]) -> None:
    present = set(connection.execute("SELECT key, name FROM arrays"))
    whole = {key for key, names in needs.items() if all((key, name) in present for name in names)}
    broken = [(key,) for key in (needs.keys() | {key for key, _ in present}) - whole]
    for table in ("outcomes", "records", "arrays"):
        connection.executemany(f"DELETE FROM {table} WHERE key = ?", broken)


def _write_history(
    connection: sqlite3.Connection, versions: list[tuple[StudyVersion, Plan | None]], lost: bool
) -> None:
    for number, (version, plan) in enumerate(versions, 1):
        version = version if number > 1 else replace(version, results_before=0)
        # After a gap, the last plan found may not be the one last run: the next run says which.
        packed = b"" if plan is None or lost else codec.pack_json(plan, "plan", number)
        row = (number, codec.pack_json(version, "edition", number), packed)
        connection.execute("INSERT INTO plans VALUES (?, ?, ?)", row)
    note = codec.pack_json({"values": {"history_lost": lost}, "arrays": []}, REPAIR_NOTE)
    connection.execute("INSERT INTO records VALUES (?, ?)", (REPAIR_NOTE, note))
