"""A program that speaks OXI."""

from msgspec.structs import replace

from oxo_engine import GAMES
from oxo_protocol import PROTOCOL, ProtocolError, decode_client_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import CLIENT_TYPES, encode_all
from oxo_protocol.text import printable, tidy_version, without_tokens
from oxo_server.launch.bot import Bot, Briefing, Say
from oxo_server.launch.options import SEED_OPTION, seed_setting, setting_for
from oxo_server.referee.seat import Fault, Play

_GREETING = oxi.Oxi(PROTOCOL, list(GAMES), "This is a match between programs. Answer with id.")
_MOST_SAID = 10  # While getting ready for one game.


class OxiBot(Bot):
    _say: Say | None = None
    _said = 0

    async def introduce(self) -> None:
        await self._call(encode(_GREETING), "`id`")
        if self.identity:
            self.set_options()

    def set_options(self) -> None:
        declared = self._declared()
        self.send(*(setting_for(declared, *option) for option in self.program.options))

    async def _get_ready(self, briefing: Briefing) -> None:
        fixed = any(name.casefold() == SEED_OPTION.casefold() for name, _ in self.program.options)
        if briefing.seed and not fixed:
            self.send(*seed_setting(self._declared(), briefing.seed))
        self._say, self._said = briefing.say, 0
        try:
            await self._call(encode(oxi.IsReady()), "`readyok`")
        finally:
            self._say = None

    def dismiss(self) -> None:
        self.send(oxi.Quit())
        super().dismiss()

    def send(self, *messages: oxi.ServerMessage) -> None:
        if messages:
            self.channel.link.send(encode_all(messages))

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        self.channel.link.send(
            encode_all((position, replace(go, **self.pace) if self.pace else go))
        )

    def _declared(self) -> list[oxi.Option]:
        return (self.identity and self.identity.options) or []

    def _hear(self, line: bytes | None) -> None:
        try:
            message = decode_client_message(line)
        except ProtocolError as error:
            self._note_stray(line, error)
            return
        if self.listener and isinstance(message, Play):
            try:
                self.listener.hear(self, message)
            except ProtocolError as error:
                self.send(error.to_message(oxi.type_of(message)))
            return
        match message:
            case oxi.Id() if self.identity is None:
                self.identity, self.live = message, message.live
                self.version = tidy_version(message.version)
                self._answered.set()
            case oxi.ReadyOk() if self.identity:
                self._answered.set()
            case oxi.Info(depth=None, nodes=None, string=str(text)) if self._say:
                self._said += 1
                if self._said <= _MOST_SAID:
                    self._say(printable(text))
            case oxi.IsReady():
                self.send(oxi.ReadyOk())
            case oxi.Quit():
                self.fail(Fault("disconnect", "quit"))
                self.dismiss()

    def _note_stray(self, line: bytes | None, error: ProtocolError) -> None:
        text = printable(without_tokens((line or b"")[:400].decode(errors="replace")), 100)
        is_ours = error.request in CLIENT_TYPES
        self.stray = f"{text} ({error})" if is_ours or not text else text
        self.channel.note(f"[stdout] {self.stray}\n".encode())
        if is_ours:
            self.send(error.to_message())
        if error.request == "id" and self.identity is None:
            self.fail(Fault("disconnect", f"sent a {error}"))
            self._answered.set()
