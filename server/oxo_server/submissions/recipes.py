"""The commands that build and run an entrant. Nothing here runs them.

A build has up to two steps. The first is the entrant's own: `build` in bot.toml, Cargo or make. The
second is ours: it compiles the program if that is still needed, or checks a script's syntax.
"""

import json
import posixpath
import re
import shlex
import sys

import msgspec

from oxo_protocol.text import listed, printable
from oxo_server.submissions.file_set import EntrantError, FileSet, parents_of, stem_of, suffix_of
from oxo_server.submissions.manifest import Command, Manifest
from oxo_server.submissions.programs import (
    CPP,
    JAVA,
    JAVASCRIPT,
    MAKEFILE_NAMES,
    PYTHON,
    RUST,
    C,
    Code,
    choose_main,
    is_auxiliary,
    is_native_program,
    language_of,
)

RECIPES_VERSION = 1  # Raising this after a change here makes every entrant build again.
TOOLS = {
    PYTHON: ("python3",),
    JAVASCRIPT: ("node",),
    C: ("cc",),
    CPP: ("c++",),
    RUST: ("rustc", "cc"),
    JAVA: ("javac", "java"),
}
ALL_TOOLS = ("python3", "node", "cc", "c++", "make", "rustc", "cargo", "javac", "java")
OTHER = "other"

_CHECK_PYTHON = """\
import sys
for path in sys.argv[1:]:
    try:
        with open(path, "rb") as file:
            compile(file.read(), path, "exec")
    except (SyntaxError, ValueError) as error:
        line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        sys.exit(f"{path}:{line}: {type(error).__name__}: {cause}")
"""
_RUN_MODULE = (
    "import runpy, sys; sys.path.insert(0, {!r}); runpy.run_module({!r}, None, '__main__', True)"
)
_CHECK_JAVASCRIPT = 'for file; do node --check "$file" || exit; done'
_ES_MODULE = re.compile(
    r"""^(import[ \t]*+[{*"']|import[ \t]++\w|export[ \t]|(const \w++ = )?await )""", re.M
)
_PROGRAM_AT_THE_TOP = re.compile(r"\./\w[\w.+-]*")
_INTERPRETERS = {PYTHON: "python3", JAVASCRIPT: "node"}


class Recipe(msgspec.Struct, frozen=True):
    """One step of a build."""

    language: str
    files: FileSet
    """What the command starts from: the entrant's files, with any that it needs changed."""
    command: Command = ()
    tools: tuple[str, ...] = ()
    run: Command = ()
    """How to run the result, where that is known beforehand."""
    is_optional: bool = False
    note: str | None = None
    """A doubt about our choice, as a phrase that follows the entrant's name."""


def own_recipe(files: FileSet, manifest: Manifest) -> Recipe | None:
    """Return the build that the entrant has brought with it, if any."""
    code = Code(files)
    if manifest.build is not None:
        if re.search(r"\bmake\b", " ".join(manifest.build)):
            files = _without_stale_output(files, code)
        return Recipe(OTHER, files, manifest.build and runnable(files, manifest.build))
    if files.read("Cargo.toml") is not None:
        command = ("cargo", "build", "--release", "--offline", "--target-dir", "target")
        return Recipe(RUST, files, command, ("cargo", *TOOLS[RUST]))
    if makefile := files.find(*MAKEFILE_NAMES):
        # Beside Python, JavaScript or Java, a Makefile is often only a list of its author's chores.
        is_optional = bool(code.paths) and not code.written_in(C, CPP, RUST)
        files = _without_stale_output(files, code)
        return Recipe("Makefile", files, ("make", "-f", makefile), ("make",), (), is_optional)
    return None


def made_program(before: FileSet, after: FileSet) -> Command | None:
    """Return the command for the program that the entrant's own build made, if it made one."""
    new = {path: data for path, data in after.files.items() if before.files.get(path) != data}
    native = [path for path, data in new.items() if is_native_program(path, data)]
    made = native or [path for path, data in new.items() if data.startswith(b"#!")]
    if not made:
        return None
    return runnable(after, ("./" + choose_main(made, lambda path: b"bestmove" in new[path]),))


def recognised_recipe(files: FileSet) -> Recipe:
    """Return how to build and run an entrant that has not said how it is run."""
    code = Code(files)
    if start := _package_start(files):
        return _javascript(files, code, start)
    if candidates := _candidates(code, *TOOLS):
        main = code.find_main(candidates)
        if language_of(main) == PYTHON:
            recipe = _python(files, code, main)
        elif language_of(main) == JAVASCRIPT:
            recipe = _javascript(files, code, main)
        else:
            recipe = _compiled(files, code, main, None)
        if not (others := code.other_bots(main)):
            return recipe
        note = f"plays as {main}, and not as {listed(others)}; a bot.toml can say otherwise"
        return msgspec.structs.replace(recipe, note=printable(note, 400))
    if code.written_in(C, CPP, RUST, JAVA):
        raise EntrantError("has no main function in any of its files")
    if scripts := [path for path, data in files.files.items() if data.startswith(b"#!")]:
        return Recipe(OTHER, files, run=runnable(files, (f"./{choose_main(scripts)}",)))
    raise EntrantError(
        "has no program that we recognise: hand in Python, JavaScript, C, C++, Rust, Java or a "
        "Makefile, or add a bot.toml that says what to run"
    )


def recipe_for_run(files: FileSet, run: Command, *, is_built: bool) -> Recipe:
    """Return what is left to do for an entrant whose command is known."""
    code = Code(files)
    for word in run[:3]:
        script = posixpath.normpath(word)
        if script in code.written_in(PYTHON):
            return _python(files, code, script)
        if script in code.written_in(JAVASCRIPT):
            return _javascript(files, code, script)
    candidates = _candidates(code, C, CPP, RUST, JAVA)
    if candidates and not is_built and _needs_compiling(files, code, run):
        names = {re.split(r"[./]", word)[-1] for word in run}
        named = [path for path in candidates if stem_of(path) in names]
        return _compiled(files, code, code.find_main(named or candidates), run)
    return Recipe(OTHER, files)


def runnable(files: FileSet, command: Command) -> Command:
    """Return a command in which a program among the files is started as its kind needs."""
    first, *rest = command
    data = None if first in (*ALL_TOOLS, "sh") else files.read(first)
    if data is None:
        return command
    path = first if "/" in first else f"./{first}"
    shebang = data[:200].partition(b"\n")[0] if data.startswith(b"#!") else b""
    # A `#!` line may name the system's Python, which lacks the kit.
    language = PYTHON if b"python" in shebang else language_of(first)
    if language in _INTERPRETERS:
        return (_INTERPRETERS[language], path, *rest)
    if suffix_of(first) == ".jar":
        return ("java", "-jar", path, *rest)
    return (path, *rest) if shebang or b"\0" in data else ("sh", path, *rest)


def check_run(files: FileSet, run: Command) -> None:
    """Refuse a command that names a program or a script which the built entrant lacks."""
    is_interpreted = run[0] in ("python", "python3", "node", "sh", "bash") and len(run) > 1
    path = run[1] if is_interpreted else run[0]
    is_own = bool(language_of(path)) or suffix_of(path) == ".sh" or "/" in path
    if not is_own or path.startswith(("/", "-")) or posixpath.normpath(path) in files.folders:
        return
    if files.read(path) is None and files.read(f"{path}.js") is None:
        raise EntrantError(f"has no such file as its bot.toml says to run: {path}")


def _candidates(code: Code, *languages: str) -> list[str]:
    """Return the files that could be a main file. A script could be, whatever it holds."""
    return [
        path
        for path in code.written_in(*languages)
        if code.has_entry_point(path)
        or (language_of(path) in _INTERPRETERS and stem_of(path) != "__init__")
    ]


def _needs_compiling(files: FileSet, code: Code, run: Command) -> bool:
    """Return whether a command seems to run what the entrant's sources would compile to."""
    first = runnable(files, run)[0]
    data = files.read(first)
    if first == "java":
        return "-jar" not in run
    if first in ("sh", "bash") or (data and data.startswith(b"#!")):
        return not code.written_in(PYTHON, JAVASCRIPT)
    return bool(_PROGRAM_AT_THE_TOP.fullmatch(first))


def _as_argument(path: str) -> str:
    # Compilers read a word that starts with one of these as a flag, or as a file of flags.
    return f"./{path}" if path.startswith(("-", "@")) else path


def _without_stale_output(files: FileSet, code: Code) -> FileSet:
    """Remove what was compiled on the entrant's machine, which make would think up to date."""
    stems = set(map(stem_of, code.written_in(C, CPP, RUST, JAVA)))
    stale = [
        path
        for path, data in files.files.items()
        if (stems and is_native_program(path, data))
        or (suffix_of(path) in (".o", ".d", ".class") and stem_of(path) in stems)
    ]
    return files.changed({}, stale)


def _python(files: FileSet, code: Code, main: str) -> Recipe:
    # With -I, the entrant's own `random.py` or `sitecustomize.py` is not loaded by the check.
    command = ("python3", "-I", "-c", _CHECK_PYTHON, *code.used_by(main))
    return Recipe(PYTHON, files, command, TOOLS[PYTHON], ("python3", *_python_words(code, main)))


def _python_words(code: Code, main: str) -> Command:
    text = code.text(main)
    imported = set(re.findall(r"^[ \t]*+(?:from|import)[ \t]++(\.|\w++)", text, re.M))
    siblings = {stem_of(p) for p in code.paths if posixpath.dirname(p) == posixpath.dirname(main)}
    for package in reversed(list(parents_of(main))):
        is_named = posixpath.basename(package) in imported - siblings
        is_around = package == posixpath.dirname(main) or f"{package}/__init__.py" in code.paths
        if is_named or ("." in imported and is_around):
            root = posixpath.dirname(package)
            module = main.removeprefix(root).lstrip("/").removesuffix(".py").replace("/", ".")
            return ("-c", _RUN_MODULE.format(root, module)) if root else ("-m", module)
    if code.paths == [main] and stem_of(main) in sys.stdlib_module_names:
        return ("-P", main)  # Otherwise a bot called random.py would import itself.
    return (_as_argument(main),)


def _package_json(files: FileSet) -> dict[str, object]:
    try:
        package = json.loads(files.read("package.json") or b"{}")
    except (ValueError, RecursionError) as error:
        raise EntrantError(f"has a package.json that is not JSON: {error}") from None
    if not isinstance(package, dict):
        raise EntrantError("has a package.json that is not a JSON object")
    return package


def _package_start(files: FileSet) -> str | None:
    """Return the file that package.json says to run, if there is such a file."""
    package = _package_json(files)
    scripts = package.get("scripts")
    start = str(scripts.get("start", "") if isinstance(scripts, dict) else "").split()
    main = str(package.get("main", ""))
    for word in (*(start[1:] if start[:1] == ["node"] else ()), main, f"{main}.js"):
        path = posixpath.normpath(word)
        if path in files.files and language_of(path) == JAVASCRIPT:
            return path
    return None


def _javascript(files: FileSet, code: Code, main: str) -> Recipe:
    # Node tells the kinds of module by their suffixes, in lower case only.
    renamed = main[: -len(suffix_of(main))] + suffix_of(main)
    added = {renamed: files.files[main]}
    used = [renamed if path == main else path for path in code.used_by(main)]
    package = _package_json(files)
    if suffix_of(main) == ".js" and "type" not in package and _ES_MODULE.search(code.text(main)):
        added["package.json"] = json.dumps({**package, "type": "module"}).encode()
    command = ("sh", "-c", _CHECK_JAVASCRIPT, "sh", *map(_as_argument, used))
    run = ("node", _as_argument(renamed))
    return Recipe(JAVASCRIPT, files.changed(added), command, TOOLS[JAVASCRIPT], run)


def _compiled(files: FileSet, code: Code, main: str, run: Command | None) -> Recipe:
    """Compile a program to where `run` expects it, if there is such a command."""
    if language_of(main) == JAVA:
        return _java(files, code, main, run)
    output = "bot.out" if "bot" in files.folders else "bot"
    if run and _PROGRAM_AT_THE_TOP.fullmatch(run[0]):
        present = files.files.get(run[0][2:])
        if present is None or is_native_program(run[0], present):
            output = run[0][2:]
    if language_of(main) == RUST:
        flags = ("--edition", "2021", "-C", "opt-level=3", "-C", "strip=debuginfo")
        command = ("rustc", *flags, "--crate-name", "bot", "-o", output, _as_argument(main))
        return Recipe(RUST, files, command, TOOLS[RUST], (f"./{output}",))
    return _c_family(files, code, main, output)


def _companions(code: Code, main: str, *languages: str) -> list[str]:
    """Return the files to compile with the main one: all but tests and other programs."""
    used = set(code.used_by(main))
    is_java = JAVA in languages
    return [
        path
        for path in code.written_in(*languages)
        if path != main
        and (path in used or not is_auxiliary(path))
        and ((is_java and path in used) or not code.has_entry_point(path))
    ]


def _c_family(files: FileSet, code: Code, main: str, output: str) -> Recipe:
    others = _companions(code, main, C, CPP)
    included = code.included_files([main, *others, *code.headers])
    sources = [main, *(path for path in others if posixpath.basename(path) not in included)]
    language = CPP if CPP in map(language_of, sources) else C
    command = ["c++", "-std=gnu++20"] if language == CPP else ["cc"]
    command += ["-O2", "-pthread", "-o", output]
    folders = {f for header in code.headers for f in parents_of(header) if not is_auxiliary(header)}
    for folder in (".", *sorted(folders)):
        # With a plain -I, an entrant's own time.h would hide the system's.
        command += ["-iquote", f"./{folder}", "-idirafter", f"./{folder}"]
    for path in sources:
        command += ["-x", "c++" if language_of(path) == CPP else "c", _as_argument(path)]
    return Recipe(language, files, (*command, "-lm"), TOOLS[language], (f"./{output}",))


def _java(files: FileSet, code: Code, main: str, run: Command | None) -> Recipe:
    sources = {}
    for path in (main, *_companions(code, main, JAVA)):
        if stem_of(path) != "module-info":
            # javac insists that a file is named after its public class.
            name = code.java_classes(path)[0] or stem_of(path)
            renamed = posixpath.join(posixpath.dirname(path), f"{name}.java")
            sources[path if renamed in files.files else renamed] = path
    main_class = code.java_classes(main)[1] or stem_of(main)
    contents = {new: files.files[old] for new, old in sources.items()}
    is_utf8 = all(data.decode(errors="ignore").encode() == data for data in contents.values())
    jars = sorted(path for path in files.files if suffix_of(path) == ".jar")
    output = "classes" if run is None else _class_folder(run)
    stale = [path for path in files.files if suffix_of(path) == ".class"]
    command = (
        *("javac", "-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1", "-proc:none"),
        *("-encoding", "UTF-8" if is_utf8 else "ISO-8859-1"),
        *("-cp", ":".join([output, *jars]), "-d", output, *map(_as_argument, sources)),
    )
    files = files.changed(contents, [*stale, *(o for n, o in sources.items() if n != o)])
    return Recipe(
        JAVA, files, command, TOOLS[JAVA], ("java", "-cp", ":".join([output, *jars]), main_class)
    )


def _class_folder(run: Command) -> str:
    """Return the folder in which a command that starts Java looks for classes first."""
    found = re.search(r"(?:-cp|-classpath|--class-path) '?([\w./-]+)", shlex.join(run))
    return found[1] if found and suffix_of(found[1]) != ".jar" else "."
