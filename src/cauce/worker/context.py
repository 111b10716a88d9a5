"""What the parts of the worker share."""

from collections.abc import Callable
from typing import Any

from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, FromWorker, ReportAssets
from cauce.model.settings import Settings
from cauce.worker.loop import Loop, Peer
from cauce.worker.masking import Masker
from cauce.worker.protocol import AddSecret
from cauce.worker.templates.findings import Findings
from cauce.worker.templates.roster import Roster


class Context:
    def __init__(
        self, settings: Settings, loop: Loop, report: Callable[[FromWorker], None], guard: str | None
    ) -> None:
        self.settings = settings
        self.home = Home(settings.home)
        self.loop = loop
        self.report = report
        self.masker = Masker()
        self.roster = Roster(loop, settings)
        self.findings = Findings()
        self.guard = guard
        """The file that a lasting worker's templates lock."""
        self.shared = guard is not None
        """False while it looks like the worker of one run, which neither keeps nor expires anything."""
        self.processes: dict[int, Callable[[int], None]] = {}
        """The worker's own children, and whom to tell of each one's exit code."""
        self.questions: dict[Peer[Any], Ask] = {}
        """Those not answered yet. A process asks one at a time."""
        self.evaluations: dict[int, bool] = {}
        """The calls of sensors and schedules under way, and whether anyone still waits for each."""
        self._calls: dict[Peer[Any], int] = {}

    def serve(self, message: Ask | AddSecret, peer: Peer[Any], holder: object, call: int = 0) -> None:
        """Handle what user code may ask for in any process. ``holder`` is as in ``Masker``."""
        if isinstance(message, AddSecret):
            self.masker.add(message.text, holder)
            peer.send(Answer(0))
        elif not self.evaluations.get(call, True):
            peer.send(Answer(message.asker, refusal="The scheduler that asked for this tick has stopped."))
        else:
            self._calls[peer] = call
            if isinstance(message.question, ReportAssets):
                message = Ask(message.asker, ReportAssets(self.masker.reports(message.question.events)))
            self.questions[peer] = message
            self.report(message)

    def abandon_evaluations(self) -> None:
        """A new scheduler asks again. If the old call were told of a run too, both would act on it."""
        self.evaluations = dict.fromkeys(self.evaluations, False)
        for peer in [peer for peer in self.questions if self._calls[peer] in self.evaluations]:
            self.serve(self.questions.pop(peer), peer, None, self._calls[peer])

    def answer(self, answer: Answer) -> None:
        if peer := next((peer for peer, ask in self.questions.items() if ask.asker == answer.asker), None):
            del self.questions[peer]
            peer.send(answer)

    def hang_up(self, peer: Peer[Any]) -> None:
        self.questions.pop(peer, None)
        self._calls.pop(peer, None)
        peer.close()
