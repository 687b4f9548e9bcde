"""Reading a tournament's TOML file, which has flags as its keys and a table for each bot."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec

from oxo_bots import HOUSE_BOTS
from oxo_cli.config_keys import normalize_keys, pop_version
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_engine.errors import InputError, quote, unknown_name_message
from oxo_engine.textfile import read_toml
from oxo_protocol.text import printable
from oxo_server.events.bot_spec import BotSpec, checked_label, parse_bot
from oxo_server.launch.options import OWN_SETTINGS
from oxo_server.paths import path_from

VERSION = 1
_BOT_KEYS = ("bot", "name", "options", *OWN_SETTINGS)
_TYPES = {
    key: kind
    for flags in (GameFlags, FormatFlags, RunFlags)
    for key, kind in get_type_hints(flags).items()
    if key not in ("set", "json", "csv")
}

_Flags = TypeVar("_Flags", GameFlags, FormatFlags, RunFlags)


class ConfigFile:
    """A checked tournament file. Its relative paths, and its bots, start from its own directory."""

    def __init__(self, path: Path) -> None:
        self._directory = path.parent
        table = read_toml(path)
        try:
            entries = normalize_keys(table, (*_TYPES, "bots", "version"))
            pop_version(entries, VERSION)
            bots = entries.pop("bots", [])
            if not isinstance(bots, list):
                raise InputError("give each bot a [[bots]] table, with two brackets")
            self.specs = [self._spec(number, bot) for number, bot in enumerate(bots, 1)]
            self._values = {key: self._value(key, value) for key, value in entries.items()}
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def fill(self, flags: _Flags) -> _Flags:
        """Return the flags, with the file's value for each one that was not given."""
        unset = {field.name for field in dataclasses.fields(flags)}
        unset = {key for key in unset if getattr(flags, key) is None}
        return dataclasses.replace(flags, **{k: v for k, v in self._values.items() if k in unset})

    def _value(self, key: str, value: object) -> Any:
        kind = _TYPES[key]
        if kind == Path | None:
            return path_from(_text(key, value), self._directory)
        if key == "openings":
            text = _text(key, value).strip()
            is_keyword = text.lower() in ("none", "book") or text.lower().startswith("random:")
            return text if is_keyword else str(path_from(text, self._directory))
        if kind == str | None:
            return _text(key, value)
        try:
            tidy = value.strip().lower() if isinstance(value, str) else value
            return msgspec.convert(tidy, kind, strict=False)
        except msgspec.ValidationError as error:
            if key in ("format", "seats", "notation"):
                raise InputError(
                    unknown_name_message(key, str(value), kind.__args__[0].__args__)
                ) from None
            cause = str(error).lower().replace(" | null", "")
            raise InputError(f"bad {key}: {printable(cause)}") from None

    def _spec(self, number: int, table: object) -> BotSpec:
        try:
            entries = normalize_keys(
                table if isinstance(table, dict) else {"bot": table}, _BOT_KEYS
            )
            if "bot" not in entries:
                raise InputError('it needs a line such as bot = "mcts" or bot = "cmd:./mybot"')
            spec = parse_bot(_text("bot", entries.pop("bot")), HOUSE_BOTS)
            if "name" in entries:
                spec.name = checked_label(_text("name", entries.pop("name")))
                spec.labelled = True
            options = entries.pop("options", {})
            if not isinstance(options, dict):
                raise InputError("options must be a table, such as options = { Seed = 1 }")
            spec.options = {key: _text(key, value) for key, value in options.items()}
            spec.settings = {key: _text(key, value) for key, value in entries.items()}
            spec.settings["dir"] = str(path_from(spec.settings.get("dir", "."), self._directory))
        except InputError as error:
            raise InputError(f"bot {number}: {error}") from None
        return spec


def with_config(
    path: Path | None, bots: Iterable[str], formats: FormatFlags, games: GameFlags, run: RunFlags
) -> tuple[list[BotSpec], FormatFlags, GameFlags, RunFlags]:
    """Return the command line's bots and flags, completed from the file if there is one."""
    specs = [parse_bot(text, HOUSE_BOTS) for text in bots]
    if path is None:
        return specs, formats, games, run
    file = ConfigFile(path)
    return specs + file.specs, file.fill(formats), file.fill(games), file.fill(run)


def _text(key: str, value: object) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"{quote(key)} takes text or a number, not a {type(value).__name__}")
    return str(value).lower() if isinstance(value, bool) else str(value)
