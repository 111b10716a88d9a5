"""Where a record leaves an asset."""

from collections.abc import Callable

from msgspec.structs import replace

from cauce.model.asset_records import AssetRecord, Note, Standing


def advanced(
    fed_since: Callable[[Note], bool], whole: Standing, part: Standing, record: AssetRecord
) -> tuple[Standing, Standing]:
    """Return the asset's standing and its partition's.

    ``fed_since`` says whether any of the asset's inputs may have changed since an earlier materialization.
    """
    report = record.report
    note = Note(
        *(record.serial, record.at, record.run, record.began_at),
        *(report.partition, report.code_version, report.data_version),
        passed=record.passed,
        warns=report.warns,
    )
    if record.kind == "failure":
        return replace(whole, failed=note), replace(part, failed=note)
    if report.check is not None:
        result = {report.check: note}
        return replace(whole, checks=whole.checks | result), replace(part, checks=part.checks | result)
    is_made = record.kind == "materialization"
    news: dict[str, Note | None] = {"made" if is_made else "observed": note, "failed": None}
    if _is_new(note, part, fed_since) if is_made else _looks_new(note, part):
        news["changed"] = note
    # Anyone may observe an asset, which mends no failure to make it.
    if not is_made and (part.made or note.data_version is None):
        del news["failed"]
    return replace(whole, **news), replace(part, **news)


def _is_new(note: Note, before: Standing, fed_since: Callable[[Note], bool]) -> bool:
    """Without a version of its own, data is the same only if the same code made it of the same inputs."""
    if note.data_version is not None:
        return _looks_new(note, before)
    last = before.made
    if last is None or note.code_version is None or last.data_version is not None:
        return True
    return note.code_version != last.code_version or before.updated is not last or fed_since(last)


def _looks_new(note: Note, before: Standing) -> bool:
    known = before.changed and before.changed.data_version
    return note.data_version is not None and note.data_version != known
