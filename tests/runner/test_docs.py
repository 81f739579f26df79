import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def snippets(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_plugins_of_the_manual_run(toys, run):
    for text in snippets("plugins.md"):
        (toys / Path(text.splitlines()[0]).name).write_text(text)
    scores = run("opened+line", "rods").scores
    assert scores[["status", "tip_error"]].values.tolist()[-1] == ["ok", 0]


def test_the_python_example_runs(toys):
    (text,) = snippets("commands.md")
    names = {}
    exec(text, names)
    assert names["scores"]["betti0"] == 1
