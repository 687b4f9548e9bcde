"""Adding frames to the messages of a game in play, on their way to the page."""

import msgspec

from oxo_clients.web.frames import GameSoFar, Json, verdict_of
from oxo_clients.web.turns import turn_of
from oxo_engine import Limit, get_game
from oxo_protocol import decode_server_message
from oxo_protocol import messages as oxi
from oxo_protocol.readable import player_names
from oxo_protocol.typed import rematch_of

SUBPROTOCOL = "oxo-page"
"""A WebSocket that asks for this gets the additions. Any other gets plain OXI."""


class FrameAdder:
    """Follows the games of one connection. Give it every line from the server, in order."""

    _about: oxi.NewGame
    _game: GameSoFar

    def extend(self, line: bytes) -> bytes:
        message = decode_server_message(line)
        if (added := self._additions(message)) is None:
            return line
        fields = msgspec.to_builtins(message)
        for replaced in ("fen", "state", "since", "legal"):
            fields.pop(replaced, None)
        return msgspec.json.encode(fields | added)

    def _additions(self, message: oxi.ServerMessage | None) -> Json | None:
        match message:
            case oxi.NewGame():
                self._about = message
                self._game = GameSoFar(get_game(message.game, layout=message.layout))
                time_ms = Limit.from_tc(message.tc).time_ms if message.tc else None
                has_rematch = message.seat is not None and not message.rated
                return {
                    "frame": self._game.frame(),
                    "time_ms": time_ms and (time_ms, time_ms),
                    "rematch": rematch_of(message) if has_rematch else None,
                }
            case oxi.Position(ply=ply, since=since):
                return self._catch_up(since, ply)
            case oxi.Moved(move=move):
                self._game.play(move)
                return {"frame": self._game.frame()}
            case oxi.Go():
                return {"turn": turn_of(self._game.position)}
            case oxi.Result(moves=moves):
                about, added = self._about, self._catch_up(moves, len(moves))
                names = player_names(about.players, about.versions)
                verdict = verdict_of(self._game.position, names, message, about.seat)
                return added | {"verdict": verdict}
        return None

    def _catch_up(self, latest: list[str], ply: int) -> Json:
        """Play whichever of these moves did not come as `moved`."""
        game = self._game
        for move in latest[len(latest) - (ply - len(game.moves)) :]:
            game.play(move)
        return {"frame": game.frame(), "moves": game.moves, "movers": game.movers}
