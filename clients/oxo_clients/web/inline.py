"""The web page's own scripts and styles, in forms that can be put inside one HTML file.

A browser loads no ES module from a file:// address, but it does load one from a `data:` URL. Such a
URL cannot be the base of a relative import, so each import is given a name that an import map
resolves. Nothing else in a module is changed.
"""

import posixpath
import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

_STATIC = Path(__file__).with_name("static")
_STYLE_SHEETS = ("base", "board", "table", "data", "report")
_RELATIVE_IMPORT = re.compile(r'^((?:import|\})[^"\n]* from )"(\.[^"]+)";$', re.MULTILINE)
_PREFIX = "oxo/"
# These need no escape in a `data:` URL, so the source stays short and readable.
_UNESCAPED = " !$()*+,/:;=?@[]^`{|}"


def module_name(path: str) -> str:
    """Return the name by which to import the module at `path` under `static/js`."""
    return _PREFIX + path


@cache
def import_map(entry: str) -> dict[str, dict[str, str]]:
    """Return an import map that holds the module `entry`, and every module that it imports."""
    imports: dict[str, str] = {}
    pending = [entry]
    while pending:
        path = pending.pop()
        if module_name(path) not in imports:
            source, imported = _with_named_imports(path)
            imports[module_name(path)] = _data_url("text/javascript", source)
            pending += imported
    return {"imports": imports}


@cache
def styles() -> str:
    return "\n".join(_read(f"css/{name}.css") for name in _STYLE_SHEETS)


@cache
def icon_url() -> str:
    return _data_url("image/svg+xml", _read("icon.svg"))


def _with_named_imports(path: str) -> tuple[str, list[str]]:
    """Return a module's source with names for its relative imports, and the paths of those."""
    imported: list[str] = []

    def rename(found: re.Match[str]) -> str:
        imported.append(posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2])))
        return f'{found[1]}"{module_name(imported[-1])}";'

    return _RELATIVE_IMPORT.sub(rename, _read(f"js/{path}")), imported


def _data_url(media_type: str, text: str) -> str:
    return f"data:{media_type};charset=utf-8,{quote(text, safe=_UNESCAPED)}"


def _read(path: str) -> str:
    return (_STATIC / path).read_text(encoding="utf-8")
