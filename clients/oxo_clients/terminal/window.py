"""A full-screen window on the terminal, through prompt_toolkit.

prompt_toolkit runs on asyncio, so it has a thread of its own. We hand that thread finished lines,
and it hands keys and typed lines back to trio. The two share no other state.
"""

import asyncio
import errno
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import trio
from prompt_toolkit import Application
from prompt_toolkit import layout as toolkit
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style
from prompt_toolkit.utils import is_dumb_terminal
from prompt_toolkit.widgets import TextArea

from oxo_clients.terminal.drawing.text import PALETTE, Line, to_ascii

_TICK_S = 0.1  # We redraw, and check whether to close, this often.


def has_terminal() -> bool:
    """Return whether input and output are both a terminal that can be redrawn."""
    return os.isatty(0) and sys.stdout.isatty() and not is_dumb_terminal()


class Window:
    """Shows whatever `draw` returns for the window's width and height, and keeps it up to date.

    `keys` maps keys to actions. With `on_line`, there is a prompt to type at under the picture.
    """

    def __init__(
        self,
        draw: Callable[[int, int], list[Line]],
        *,
        keys: Mapping[str, Callable[[], None]] | None = None,
        on_line: Callable[[str], None] | None = None,
    ) -> None:
        self._draw = draw
        self._keys = keys or {}
        self._on_line = on_line
        self._text: StyleAndTextTuples = []
        self._is_unicode = sys.stdout.encoding.lower().startswith("utf")
        bindings = KeyBindings()
        for key in self._keys:
            bindings.add(key)(partial(self._press, key))
        for key in ("c-c",) if on_line else ("c-c", "q"):
            bindings.add(key)(lambda event: self._close())
        # In a line that has text, Ctrl-D deletes.
        nothing_typed = Condition(lambda: not self._app.current_buffer.text)
        bindings.add("c-d", filter=nothing_typed)(lambda event: self._close())
        bindings.add("c-l")(lambda event: event.app.renderer.clear())
        picture = toolkit.FormattedTextControl(lambda: self._text, show_cursor=False)
        parts: list[toolkit.AnyContainer] = [toolkit.Window(picture, dont_extend_height=True)]
        if on_line:
            parts.append(TextArea(prompt="> ", multiline=False, accept_handler=self._accept))
        self._app: Application[None] = Application(
            toolkit.Layout(toolkit.HSplit([*parts, toolkit.Window()])),
            style=Style.from_dict(PALETTE),
            include_default_pygments_style=False,
            key_bindings=bindings,
            full_screen=True,
        )

    async def run(self) -> None:
        """Show the window until a key closes it, it is cancelled, or the terminal goes away."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._refresh_forever)
            await trio.to_thread.run_sync(self._run_toolkit)
            nursery.cancel_scope.cancel()

    def refresh(self) -> None:
        rows, columns = self._app.output.get_size()
        text: StyleAndTextTuples = []
        for line in self._draw(columns, rows - bool(self._on_line)):
            for style, words in line:
                text.append((f"class:{style}", words if self._is_unicode else to_ascii(words)))
            text.append(("", "\n"))
        if text[:-1] != self._text:
            self._text = text[:-1]
            self._app.invalidate()

    async def _refresh_forever(self) -> None:
        while True:
            self.refresh()
            await trio.sleep(_TICK_S)

    # The methods below run in prompt_toolkit's thread.

    def _run_toolkit(self) -> None:
        def start() -> None:
            self._app.create_background_task(self._close_on_cancel())

        try:
            self._app.run(pre_run=start, handle_sigint=False)
        except (EOFError, OSError) as error:
            # A terminal that has hung up gives the end of the input, or EIO, and we just close.
            if isinstance(error, OSError) and error.errno != errno.EIO:
                print(f"the terminal failed: {error}", file=sys.stderr)

    async def _close_on_cancel(self) -> None:
        with suppress(trio.Cancelled):
            while True:
                trio.from_thread.check_cancelled()
                await asyncio.sleep(_TICK_S)
        self._close()

    def _close(self) -> None:
        if not self._app.is_done:
            self._app.exit()

    def _press(self, key: str, event: KeyPressEvent) -> None:
        trio.from_thread.run_sync(self._keys[key])
        trio.from_thread.run_sync(self.refresh)

    def _accept(self, buffer: Buffer) -> bool:
        assert self._on_line
        trio.from_thread.run_sync(self._on_line, buffer.text)
        return False
