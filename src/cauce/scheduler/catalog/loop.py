"""The catalog's thread: notices what has changed, has it loaded, and tells the store."""

import logging
import os
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path

from cauce.model.home import Home
from cauce.model.messages import Code, Loaded, Reads
from cauce.model.problems import Place, Problem
from cauce.model.settings import Settings
from cauce.scheduler import questions
from cauce.scheduler.catalog.importer import Flight, Importer, source_of
from cauce.scheduler.catalog.roster import Roster
from cauce.scheduler.catalog.sights import Sights
from cauce.scheduler.catalog.watcher import Routes, Watcher
from cauce.scheduler.files import ignoring, projects
from cauce.scheduler.files.finding import Survey, may_define_workflows, survey
from cauce.scheduler.files.import_paths import absolute, bytes_of, served_code
from cauce.scheduler.files.project_parts import Pieces
from cauce.store.coordination import bells, notices
from cauce.store.database import Database, Unwritable
from cauce.worker.loading.stamps import signature

_TICK = 0.05
"""How often the bell is heeded during loads, and how long results are gathered for one commit."""
_POLL = 0.5
_SLOW = 0.4
"""From this age on, a load is begun again if what it has read changes."""
_HUNG = 5.0
_BREATH = 0.25
"""The least time between two loads of one file, in case each of them causes the next."""
_GRACE = 0.3
"""How long a workflow may be in no file. Some editors save by moving the old file away first."""
_FEW = 4
"""So many changed files are someone's edit, and do not wait behind others."""

_log = logging.getLogger("cauce")


class Catalog:
    def __init__(self, database: Database, settings: Settings, source: Path | Code) -> None:
        """``source`` is a folder, a project's file or one file of code, and need not exist yet."""
        ignoring.chosen_syntax()
        self.loaded = threading.Event()
        """Set once the first pass is over, apart from files that hang."""
        self.settled = threading.Event()
        """Set once those too have loaded, or timed out."""
        self._database = database
        self._settings = settings
        self._home = Home(settings.home)
        self._path = source.file if isinstance(source, Code) else str(absolute(source))
        self._locations = {source.file: source} if isinstance(source, Code) else {}
        self._pieces = Pieces()
        self._stopping = False
        self._sights = Sights(self._home, self._path)
        self._watcher = Watcher(self._wake, settings.poll_files)
        self._importer = Importer(settings, self._code_for)
        self._survey: Survey | None = None
        self._began: dict[str, tuple[float, float]] = {}
        """When each file's last load began, by the monotonic clock and by the wall's."""
        self._timers: dict[str, float] = {}
        """When files that use the outside are due again."""
        self._postponed: dict[str, float] = {}
        self._unchecked: set[str] = set()
        self._rung = True
        self._next_sweep = self._next_poll = self._next_write = self._next_peek = 0.0

    def run(self) -> None:
        with (
            bells.Bell(self._home, notices.CATALOG) as bell,
            closing(self._importer),
            closing(self._watcher),
        ):
            with self._database.read() as connection:
                self._roster = Roster(connection)
            self._watcher.stirred.set()
            while not self._stopping:
                self._turn()
                if self._importer.flights:
                    for flight, loaded in self._importer.receive(_TICK):
                        self._arrive(flight, loaded)
                self._rung |= bell.wait(0 if self._importer.flights else self._time_to_spare())

    def stop(self) -> None:
        """Safe in another thread."""
        self._stopping = True
        self._wake()

    def _code_for(self, file: str) -> Code:
        folder = None if file == self._path else Path(self._path)
        return self._locations.get(file) or served_code(Path(file), folder)

    def _wake(self) -> None:
        bells.ring(self._home, notices.CATALOG)

    def _turn(self) -> None:
        now, importer = time.monotonic(), self._importer
        if now >= self._next_sweep and (
            self._watcher.stirred.is_set() or (self._watcher.polling and now >= self._next_poll)
        ):
            self._sweep()
        if now >= self._next_peek:
            self._next_peek = now + _BREATH
            self._peek(now)
        importer.dispatch()
        if self._unchecked:
            self._check(self._unchecked, self._watcher.routes)
        self._load([file for file, due in self._postponed.items() if due <= now])
        for file in [file for file, due in self._timers.items() if due <= now]:
            del self._timers[file]
            importer.queue.setdefault(file, False)
        self._withdraw_lost(now)
        if now >= self._next_write or importer.asks:
            self._write(now)
        importer.dispatch()
        loading = any(now - flights[-1].began < _HUNG for flights in importer.flights.values())
        if not (loading or importer.queue or self._roster.owes()):
            self.loaded.set()
            if not (importer.flights or self.settled.is_set()):
                _log.info("Workflows found: %d", self._roster.count())
                self.settled.set()
        if now >= (importer.idle_until() or float("inf")):
            importer.close()

    def _time_to_spare(self) -> float | None:
        if self._unchecked or self._importer.queue:
            return 0
        times = [*self._timers.values(), *self._postponed.values()]
        times += (since + _GRACE for since in self._roster.lost.values())
        if self._watcher.stirred.is_set():
            times.append(self._next_sweep)
        if self._watcher.polling:
            times.append(max(self._next_poll, self._next_sweep))
        if self._rung or self._roster.owes():
            times.append(self._next_write)
        if closing_time := self._importer.idle_until():
            times.append(closing_time)
        return min(min(times) - time.monotonic(), 3600) if times else None

    def _sweep(self) -> None:
        """Look at everything. Events only say when, so that no lost or odd one can mislead."""
        began = time.thread_time()
        self._watcher.stirred.clear()
        first, found = self._survey is None, self._take_survey()
        present, unknown = set(found.files), tuple(f"{folder}/" for folder in found.unreadable)
        for file in {*self._sights.files(), *self._roster.files()} - present:
            if not file.startswith((*unknown, self._survey_name)):
                self._forget(file)
        if first:
            for id in list(self._roster.lost):
                self._roster.withdraw(id)
        moved = self._relocate(found, unknown)
        self._load([file for file in found.files if file not in self._sights or file in moved])
        self._importer.dispatch()
        routes = Routes()
        routes.add([self._path, *found.files, *found.others, *found.unreadable], surveyed=found.folders)
        self._check(self._sights.files(), routes)
        now = time.monotonic()
        self._next_poll = now + _POLL
        self._next_sweep = now + min(3 * (time.thread_time() - began), _POLL)

    def _relocate(self, found: Survey, unknown: tuple[str, ...]) -> set[str]:
        """Return the files that a project now has loaded in another way."""
        old = self._locations
        kept = {file: code for file, code in old.items() if file == self._path or file.startswith(unknown)}
        new = self._locations = kept | found.locations
        return {file for file in {*old, *new} if old.get(file) != new.get(file)}

    @property
    def _survey_name(self) -> str:
        """The problems of the folder itself are stored under a name that no file has."""
        return f"{self._path}/."

    def _take_survey(self) -> Survey:
        if os.path.isdir(self._path) or self._path.endswith(projects.SUFFIXES):  # noqa: PTH112 - never raises
            found = survey(self._path, self._settings, self._pieces)
        elif signature(self._path):
            found = Survey(files=[self._path])
        else:
            missing = Problem(
                "There is no such file or folder. It is loaded once there is.", Place(self._path)
            )
            found = Survey(warnings=[missing])
        old, self._survey = self._survey, found
        if old is None or (old.errors, old.warnings) != (found.errors, found.warnings):
            self._roster.report(self._survey_name, found.errors, found.warnings)
        return found

    def _check(self, files: Collection[str], routes: Routes) -> None:
        """Watch first and compare second, so that no change falls between the two."""
        files, self._unchecked = [file for file in files if file in self._sights], set()
        self._sights.trace(files, routes)
        self._watcher.follow(routes)
        now, importer = time.monotonic(), self._importer
        # What a load in progress changes may be its own doing. It is checked when it ends, or grows slow.
        resting = [file for file in files if not importer.queue.get(file) and file not in importer.flights]
        slow = [file for file in files if self._is_slow(file, now)]
        for file in slow:
            self._sights.put(file, importer.flights[file][-1].reads_so_far())
        self._load({*self._sights.stale(resting + slow), *filter(self._was_touched, resting)})

    def _is_slow(self, file: str, now: float) -> bool:
        flights = self._importer.flights.get(file)
        return flights is not None and now - flights[-1].began > _SLOW and file not in self._importer.queue

    def _peek(self, now: float) -> None:
        """A file that hangs may be mended by a change to anything that it got as far as reading."""
        for file, flights in list(self._importer.flights.items()):
            if self._is_slow(file, now):
                self._unchecked.add(file)
                if flights[-1].notices and _concern(flights[-1].notices, flights[-1].reads_so_far()):
                    self._load([file])

    def _was_touched(self, file: str) -> bool:
        """Saving a broken file as it is tries it again, as after installing what it lacked."""
        if not self._roster.errors(file) or (status := signature(file)) is None:
            return False
        return self._began[file][1] < status[3] / 1e9 <= time.time()

    def _load(self, files: Collection[str]) -> None:
        now = time.monotonic()
        for file in sorted(files):
            if file in self._began and (earliest := self._began[file][0] + _BREATH) > now:
                self._postponed[file] = earliest
                continue
            self._cancel_timers(file)
            source = source_of(file)
            is_named = file == self._path or file in self._locations
            if is_named or self._roster.has_workflows(file) or may_define_workflows(file):
                if file not in self._sights:
                    self._sights.put(file, source)
                if len(files) <= _FEW:
                    self._importer.start(file)
                else:
                    self._importer.queue[file] = True
            else:
                self._forget(file)
                self._sights.put(file, source)

    def _arrive(self, flight: Flight, loaded: Loaded) -> None:
        file = flight.file
        self._began[file] = flight.began, flight.began_at
        was_broken = self._roster.errors(file)
        heirs = self._roster.take(loaded, flight.began_at)
        # Only at a change, as some files are loaded again on a timer.
        if (errors := self._roster.errors(file)) and not was_broken:
            _log.info("%s does not load: %s", errors[0].place or file, errors[0].message)
        elif was_broken and not errors:
            _log.info("%s loads again.", file)
        if file not in self._importer.flights:
            self._sights.put(file, loaded.reads)
            self._unchecked.add(file)
            if loaded.reads.outside:
                self._timers[file] = time.monotonic() + self._settings.reload_interval
            if _concern(flight.notices, loaded.reads):
                self._load([file])
        self._importer.queue |= dict.fromkeys(heirs, True)

    def _forget(self, file: str) -> None:
        self._importer.cancel(file)
        self._cancel_timers(file)
        self._began.pop(file, None)
        if file in self._sights:
            self._sights.forget(file)
        self._importer.queue |= dict.fromkeys(self._roster.drop(file), True)

    def _cancel_timers(self, file: str) -> None:
        self._timers.pop(file, None)
        self._postponed.pop(file, None)

    def _withdraw_lost(self, now: float) -> None:
        """Spare, for now, a workflow that may have moved to a file that has yet to load."""
        importer, lost = self._importer, self._roster.lost
        if not lost or any(importer.queue.values()):
            return
        loading = b"\n".join(map(bytes_of, importer.flights))
        for id, since in list(lost.items()):
            if now >= since + _GRACE * (2 if importer.flights else 1) and id.encode() not in loading:
                self._roster.withdraw(id)

    def _write(self, now: float) -> None:
        importer, database = self._importer, self._database
        try:
            if importer.asks:
                with database.write() as connection:
                    answers = [
                        questions.answer(connection, database.sealer, {}, ask) for ask in importer.asks
                    ]
                importer.answer(answers)
            if self._rung:
                with database.write() as connection:
                    taken = notices.take(connection, notices.CATALOG)
                self._rung = False
                self._heed(taken)
            if self._roster.owes() and now >= self._next_write:
                self._roster.write(database)
                self._next_write = now + (4 * _TICK if importer.queue else _TICK)
        except Unwritable as error:
            if now >= self._next_write:
                _log.warning("The list of workflows cannot be stored, and will be tried again: %s", error)
                self._next_write = now + 2

    def _heed(self, taken: Collection[tuple[str, str]]) -> None:
        if not taken:
            return
        flights = self._importer.flights
        for flight in (flight for some in flights.values() for flight in some):
            flight.notices.update(taken)
        asked = tuple(
            f"{absolute(Path(self._path, subject))}/" for kind, subject in taken if kind == "reload"
        )
        if f"{self._path}/" in asked:
            # A project may name files anywhere.
            asked = ("/",)
        self._load(
            [
                file
                for file in self._sights.files()
                if f"{file}/".startswith(asked)
                or (file not in flights and _concern(taken, self._sights.of(file)))
            ]
        )
        if asked:
            self._watcher.stirred.set()


def _concern(taken: Iterable[tuple[str, str]], reads: Reads) -> bool:
    read = {"variable": reads.variables, "connection": reads.connections}
    return any(subject in read.get(kind, ()) for kind, subject in taken)
