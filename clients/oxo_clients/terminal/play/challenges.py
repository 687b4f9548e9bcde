"""The challenge that a person on a server has been sent, and their answer to it."""

from collections.abc import Callable

from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.readable import describe_cancellation
from oxo_protocol.text import printable


class Challenges:
    """Holds the one challenge that is open. An answer that does not fit it raises an InputError."""

    def __init__(
        self, send: Callable[[oxi.ClientMessage], None], notify: Callable[[str, str], None]
    ) -> None:
        self.open: oxi.Challenge | None = None
        self._send = send
        self._notify = notify
        self._was_challenged = False
        """Whether the next `isready` follows a challenge, so that answering would accept it.

        That is so only on a server of release 0.1.0, whose challenges have no ids.
        """

    def handle(self, message: oxi.Challenge | oxi.Cancelled | oxi.IsReady) -> None:
        match message:
            case oxi.Challenge(name, game, tc, challenge_id):
                self.open, self._was_challenged = message, challenge_id is None
                accept = f"accept {challenge_id}" if challenge_id else "accept"
                text = f"{name} challenges you to {game} ({tc}). Type {accept}, or decline."
                self._notify(printable(text), "advice")
            case oxi.Cancelled():
                if self.open and self.open.challenge_id == message.challenge_id:
                    self.open = None
                self._notify(printable(describe_cancellation(message)), "")
            case oxi.IsReady():
                if not self._was_challenged:
                    self._send(oxi.ReadyOk())
                self._was_challenged = False

    def decline(self, answer: oxi.Decline) -> None:
        challenge = self.answered_by(answer)
        self.open = None
        if challenge.challenge_id is not None:
            self._send(oxi.Decline(challenge.challenge_id, answer.reason))
        self._notify(printable(f"You have declined the challenge from {challenge.name}."), "")

    def answered_by(self, answer: oxi.Accept | oxi.Decline) -> oxi.Challenge:
        if not self.open:
            raise InputError("you have no challenge to answer")
        if answer.challenge_id not in (None, self.open.challenge_id):
            raise InputError(f"you have no challenge {answer.challenge_id} to answer")
        return self.open
