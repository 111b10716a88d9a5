"""What the parts of the worker share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, FromWorker
from cauce.model.settings import Settings
from cauce.worker.loop import Loop, Peer
from cauce.worker.masking import Masker
from cauce.worker.protocol import AddSecret


@dataclass
class Context:
    settings: Settings
    home: Home
    loop: Loop
    report: Callable[[FromWorker], None]
    masker: Masker = field(default_factory=Masker)
    askers: dict[int, Peer[Any]] = field(default_factory=dict)

    def serve(self, message: Ask | AddSecret, peer: Peer[Any]) -> None:
        """Handle what user code may ask for in any process."""
        if isinstance(message, AddSecret):
            self.masker.add(message.text)
            peer.send(Answer(0))
        else:
            self.askers[message.asker] = peer
            self.report(message)
