"""Finding the program among an entrant's files: its language, its main file and what that uses.

The code is read with regular expressions, never parsed or run, since this is outside the sandbox.
Each expression takes linear time, whatever the input.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from oxo_protocol.text import listed
from oxo_server.submissions.file_set import EntrantError, FileSet, stem_of, suffix_of

PYTHON, JAVASCRIPT, C, CPP, RUST, JAVA = "Python", "JavaScript", "C", "C++", "Rust", "Java"
LANGUAGES = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs"), JAVASCRIPT),
    ".c": C,
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++"), CPP),
    ".rs": RUST,
    ".java": JAVA,
}
HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".hxx")
MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")

_MAX_SCANNED_BYTES = 1 << 20
_MAIN_NAMES = ("__main__", "main", "bot", "index", "player", "run", "start", "app")
_AUXILIARY_FOLDER = re.compile(
    r"(tests?|__tests__|spec|examples?|samples?|bench\w*|tools|old|backups?|docs?|\..*)", re.I
)
_AUXILIARY_STEM = re.compile(
    r"(?i:(unit|run)?_?tests?([\W_\d].*)?|.*[\W_](tests?|spec|old|backup|copy)|conftest|setup)"
    r"|Test[A-Z].*|.*[a-z]Tests?"
)
_COMMENT_OR_STRING = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*+"?|' r"'(?:\\.|[^'\\\n])'", re.S
)
_C_MAIN = re.compile(r"\bmain\s*+\([^(){};]*+\)[^(){};]*+\{")
_ENTRY_POINTS = {
    # In Python, that is any statement at the top level that does more than define things.
    PYTHON: re.compile(r"^(if\b|while\b|for\b|try:|with\b|raise\b|[\w.]++ ?\()", re.M),
    C: _C_MAIN,
    CPP: _C_MAIN,
    RUST: re.compile(r"\bfn\s++main\s*+\("),
    JAVA: re.compile(r"\bvoid\s++main\s*+\("),
}
_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+["<]([^">\n]++)', re.M)
_IMPORTS = {
    PYTHON: re.compile(r"(?:^|;)[ \t]*+(?:from|import)[ \t]([^\n#;(]*+(?:\([^()]*+)?)", re.M),
    JAVASCRIPT: re.compile(r"""\b(?:require|import|from)[\s(]*+["'`](\.[^"'`\n]*+)"""),
    C: _INCLUDE,
    CPP: _INCLUDE,
    RUST: re.compile(r"\bmod\s++(\w++)"),
    JAVA: re.compile(r"\w++"),
}
_EXPORTS = re.compile(r"^(module\.exports|exports\.|export\b)", re.M)
_SPEAKS_OXI = re.compile(r"run_bot|bestmove")
_JAVA_TOKEN = re.compile(
    r"[{};]|\bpublic\b|\bvoid\s++main\s*+\("
    r"|(?<![.\w])(?:class|interface|enum|record)\s++(?P<type>[\w$]++)"
)


def language_of(path: str) -> str | None:
    return LANGUAGES.get(suffix_of(path))


def is_auxiliary(path: str) -> bool:
    """Return whether a file's name marks it as a test, an example, a tool or an old copy."""
    in_folder = any(map(_AUXILIARY_FOLDER.fullmatch, path.split("/")[:-1]))
    return in_folder or bool(_AUXILIARY_STEM.fullmatch(stem_of(path)))


def is_native_program(path: str, data: bytes) -> bool:
    """Return whether a file is a compiled program, for Linux, macOS or Windows."""
    if re.search(r"\.(o|so(\.\d+)*|dylib|node)\Z", path):
        return False
    is_windows = suffix_of(path) == ".exe" and data.startswith(b"MZ")
    return is_windows or data.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe"))


def choose_main(paths: Iterable[str], *preferences: Callable[[str], bool]) -> str:
    """Return the one path that is left when each preference that any meets has been applied."""
    left = sorted(paths)
    for prefer in (lambda path: not is_auxiliary(path), *preferences):
        left = list(filter(prefer, left)) or left

    def rank(path: str) -> tuple[int, int]:
        stem = stem_of(path).lower()
        return path.count("/"), (*_MAIN_NAMES, stem).index(stem)

    best = min(map(rank, left))
    left = [path for path in left if rank(path) == best]
    if len(left) > 1:
        raise EntrantError(f"has several programs; add a bot.toml that says which: {listed(left)}")
    return left[0]


def _has_main_name(path: str) -> bool:
    return stem_of(path).lower() in _MAIN_NAMES


class Code:
    """An entrant's source files, and which of them use which, judged by their names."""

    def __init__(self, files: FileSet) -> None:
        self._texts = {
            path: _scanned_text(data)
            for path, data in sorted(files.files.items())
            if (language_of(path) or suffix_of(path) in HEADER_SUFFIXES)
            and "node_modules" not in path.split("/")
        }
        self.paths = [path for path in self._texts if language_of(path)]
        self.headers = [path for path in self._texts if not language_of(path)]
        self._by_name: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path in self._texts:
            self._by_name[_family(path), _module_name(path)].append(path)
        for paths in self._by_name.values():
            # An import means the present file, and not its namesake among the old copies.
            paths[:] = [path for path in paths if not is_auxiliary(path)] or paths
        self._uses = {path: self._find_uses(path) for path in self._texts}

    def written_in(self, *languages: str) -> list[str]:
        return [path for path in self.paths if language_of(path) in languages]

    def text(self, path: str) -> str:
        return self._texts.get(path, "")

    def has_entry_point(self, path: str) -> bool:
        language = _family(path)
        if language == JAVASCRIPT:
            return "require.main" in self.text(path) or not _EXPORTS.search(self.text(path))
        text = self.text(path) if language == PYTHON else _bare(self.text(path))
        return bool(_ENTRY_POINTS[language].search(text))

    def used_by(self, *paths: str) -> list[str]:
        """Return these files, and all that they use, directly or not."""
        return sorted(_closure(paths, self._uses))

    def included_files(self, paths: Iterable[str]) -> set[str]:
        """Return the names of the files that these C or C++ files include."""
        return {posixpath.basename(n) for path in paths for n in _INCLUDE.findall(self.text(path))}

    def find_main(self, paths: Sequence[str]) -> str:
        users: dict[str, set[str]] = defaultdict(set)
        for path, used in self._uses.items():
            if not is_auxiliary(path):
                for other in used:
                    users[other].add(path)
        speakers = _closure((p for p in self._texts if _SPEAKS_OXI.search(self.text(p))), users)
        return choose_main(
            paths,
            self.has_entry_point,
            speakers.__contains__,
            lambda path: "run_bot(" in self.text(path),
            _has_main_name,
            lambda path: not users[path],
        )

    def other_bots(self, main: str) -> list[str]:
        """Return the files besides the main one that look like whole bots."""
        return [
            path
            for path in sorted(set(self.paths) - set(self.used_by(main)))
            if not is_auxiliary(path)
            and self.has_entry_point(path)
            and _SPEAKS_OXI.search(self.text(path))
        ]

    def java_classes(self, path: str) -> tuple[str | None, str | None]:
        """Return a Java file's public class, and the full name of its class that has `main`."""
        text = _bare(self.text(path))
        public = main = declared = None
        is_public = False
        scopes: list[str | None] = []
        for token in _JAVA_TOKEN.finditer(text):
            if token["type"]:
                declared = token["type"]
                public = public or (declared if is_public and not scopes else None)
            elif token[0] == "public":
                is_public = True
            elif token[0].startswith("void"):
                if main is None or scopes == [public]:
                    main = "$".join(filter(None, scopes))
            else:
                if token[0] == "{":
                    scopes.append(declared)
                elif token[0] == "}":
                    del scopes[-1:]
                declared, is_public = None, False
        package = re.search(r"\bpackage\s++([\w.]++)\s*+;", text)
        return public, f"{package[1]}.{main}" if package and main else main

    def _find_uses(self, path: str) -> set[str]:
        family = _family(path)
        text = _bare(self.text(path)) if family == JAVA else self.text(path)
        imports = set(_IMPORTS[family].findall(text))
        if family in (C, JAVASCRIPT):
            names = set(map(_module_name, imports))
        else:
            names = set(re.findall(r"\w+", " ".join(imports)))
        return {other for name in names for other in self._by_name.get((family, name), ())} - {path}


def _scanned_text(data: bytes) -> str:
    # A huge file is mostly a table, with its imports before it and its `main` after it.
    half = _MAX_SCANNED_BYTES // 2
    if len(data) > _MAX_SCANNED_BYTES:
        data = data[:half] + b"\n" + data[-half:]
    return data.decode(errors="replace")


def _bare(text: str) -> str:
    return _COMMENT_OR_STRING.sub(" ", text)


def _family(path: str) -> str:
    """Return the file's language, counting C++ and headers as C."""
    language = language_of(path)
    return C if language is None or language == CPP else language


def _module_name(path: str) -> str:
    """Return the name by which other files import this one."""
    stem = stem_of(path)
    folder = posixpath.basename(posixpath.dirname(path))
    return folder if stem in ("__init__", "mod", "index") and folder.strip(".") else stem


def _closure(start: Iterable[str], edges: dict[str, set[str]]) -> set[str]:
    reached = set(start)
    waiting = list(reached)
    while waiting:
        new = edges.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached
