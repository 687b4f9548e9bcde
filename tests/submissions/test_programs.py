import time

import pytest

from oxo_server.submissions.file_set import FileSet
from oxo_server.submissions.programs import Code
from oxo_server.submissions.recipes import recognised_recipe

KIT = "from oxo_clients import run_bot\nif __name__ == '__main__':\n    run_bot(f)\n"
SCRIPT = "print(1)\n"


@pytest.mark.parametrize(
    ("files", "main"),
    [
        ({"z.py": KIT, "main.py": "if __name__ == '__main__':\n    print('Hi, PyCharm')"}, "z.py"),
        ({"z.py": KIT, "train.py": "import z\nz.f()"}, "z.py"),
        ({"z.py": KIT, "test_z.py": KIT, "old/bot.py": KIT, "z - Copy.py": KIT}, "z.py"),
        ({"z.py": "from bot import play\nplay()", "bot.py": "def play(): 'bestmove'"}, "z.py"),
        ({"z.py": "import a, b\na.f()", "a.py": SCRIPT, "b.py": SCRIPT}, "z.py"),
        ({"main.py": SCRIPT, "plot.py": SCRIPT}, "main.py"),
        ({"z.py": KIT, "gen.c": "int main() {}"}, "z.py"),
        ({"z.c": 'int main() { puts("bestmove"); }', "tune.py": SCRIPT}, "./bot"),
        ({"z.js": "go()", "node_modules/a/index.js": "go()", "z.test.js": "go()"}, "z.js"),
        ({"A.java": "package p; class A { class B { void main(String[] a) {} } }"}, "p.A$B"),
    ],
)
def test_the_main_file_is_found_among_several(files, main):
    recipe = recognised_recipe(FileSet({path: text.encode() for path, text in files.items()}))
    assert recipe.run[-1] == main


@pytest.mark.parametrize("unit", ["/*", '"\\', "\n", " ", "main(", "import (\n", "{", "class a{"])
def test_odd_code_is_scanned_quickly(unit):
    files = FileSet({f"a.{suffix}": unit.encode() * 20_000 for suffix in ("py", "js", "c", "java")})
    started = time.process_time()
    code = Code(files)
    assert not any(map(code.has_entry_point, ["a.c", "a.java"]))
    assert code.java_classes("a.java") == (None, None)
    assert time.process_time() - started < 1
