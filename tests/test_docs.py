import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_python_example_runs(english_run, page):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    names = {}
    exec(example.replace("runs/demo", str(english_run)), names)
    assert names["bot"].methods
