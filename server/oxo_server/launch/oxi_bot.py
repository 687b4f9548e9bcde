"""The adapter for a program that speaks OXI."""

from collections.abc import Sequence

from msgspec.structs import replace

from oxo_engine import GAMES
from oxo_protocol import PROTOCOL, ProtocolError, decode_client_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import CLIENT_TYPES, encode_all
from oxo_protocol.info import describe_invalid
from oxo_protocol.text import normalise_version, printable, without_tokens
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.options import SEED_OPTION, seed_setting, setting_for
from oxo_server.referee.seat import Fault, PlayerMessage

_GREETING = oxi.Oxi(PROTOCOL, list(GAMES), "This is a match between programs. Answer with id.")
_MAX_NOTICES = 10  # We show this many of a bot's `info` strings while it gets ready for a game.


class OxiBot(Bot):
    """A bot that is sent the referee's messages as they are."""

    warns_of_invalid_info = True
    """Whether the user has yet to be told of an invalid field in the bot's `info`."""
    _notify: Notify | None = None
    _notices = 0
    _notify_in_game: Notify | None = None

    async def handshake(self) -> None:
        await self._request(encode(_GREETING), "`id`")
        if self.identity:
            self.set_options()

    def set_options(self) -> None:
        declared = self._declared()
        self.options = {option.name: option.default for option in declared}
        self._set([setting_for(declared, *option) for option in self.program.options])

    def _set(self, settings: Sequence[oxi.SetOption]) -> None:
        # An earlier game's record may hold the old values, so they are not changed in place.
        self.options = (self.options or {}) | {setting.name: setting.value for setting in settings}
        self.send(*settings)

    async def _get_ready(self, context: GameContext) -> None:
        if context.opening and self.identity and not self.identity.openings:
            detail = "cannot take openings"
            raise StartError(f"{self.name} {detail}; play with --openings none", detail)
        self._notify_in_game = context.notify
        fixed = any(name.casefold() == SEED_OPTION.casefold() for name, _ in self.program.options)
        if context.seed and not fixed:
            self._set(seed_setting(self._declared(), context.seed))
        if context.options:
            self._set([setting_for(self._declared(), k, str(v)) for k, v in context.options])
        self._notify, self._notices = context.notify, 0
        try:
            await self._request(encode(oxi.IsReady()), "`readyok`")
        finally:
            self._notify = None

    def dismiss(self) -> None:
        self.send(oxi.Quit())
        super().dismiss()

    def _write(self, messages: Sequence[oxi.ServerMessage]) -> None:
        if messages:
            self.connection.link.send(encode_all(messages))

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        if self.on_turn:
            self.on_turn()
        if limits := self.search_limits:
            # The referee's own limit is enforced, so ours may only tighten it.
            tighter = {key: min(ours, getattr(go, key) or ours) for key, ours in limits.items()}
            go = replace(go, **tighter)
        self.connection.link.send(encode_all((position, go)))

    def _declared(self) -> list[oxi.Option]:
        return (self.identity and self.identity.options) or []

    def _on_line(self, line: bytes | None) -> None:
        try:
            message = decode_client_message(line)
        except ProtocolError as error:
            self._note_stray(line, error)
            return
        if self.listener and isinstance(message, PlayerMessage):
            if type(message) is oxi.Info and message.extra:
                self._note_invalid(message)
            try:
                self.listener.on_message(self, message)
            except ProtocolError as error:
                self.send(error.to_message(oxi.type_of(message)))
            return
        match message:
            case oxi.Id() if self.identity is None:
                self.identity, self.live = message, message.live
                self.version = normalise_version(message.version)
                self._answered.set()
            case oxi.ReadyOk() if self.identity:
                self._answered.set()
            case oxi.Info(depth=None, nodes=None, string=str(text)) if self._notify:
                self._notices += 1
                if self._notices <= _MAX_NOTICES:
                    self._notify(printable(text))
            case oxi.IsReady():
                self.send(oxi.ReadyOk())
            case oxi.Quit():
                self.fail(Fault("disconnect", "quit", "quit"))
                self.dismiss()

    def _note_invalid(self, info: oxi.Info) -> None:
        if self.warns_of_invalid_info and (advice := describe_invalid(info)):
            self.warns_of_invalid_info = False
            if self._notify_in_game:
                self._notify_in_game(advice)

    def _note_stray(self, line: bytes | None, error: ProtocolError) -> None:
        text = printable(without_tokens((line or b"")[:400].decode(errors="replace")), 100)
        # A bad message of a known type gets an answer. Anything else is taken for debug output.
        is_known_type = error.request in CLIENT_TYPES
        self.stray = f"{text} ({error})" if is_known_type or not text else text
        self.connection.add_output(f"[stdout] {self.stray}\n".encode())
        if is_known_type:
            self.send(error.to_message())
        if error.request == "id" and self.identity is None:
            self.fail(Fault("disconnect", f"sent a {error}", "protocol"))
            self._answered.set()
