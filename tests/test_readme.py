import re
from pathlib import Path


def test_the_python_example_runs_as_written(capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})
    accuracy, *proba = map(float, re.findall(r"\d\.\d+(?:e-\d+)?", capsys.readouterr().out))
    assert accuracy > 0.6
    assert abs(sum(proba) - 1) < 1e-6
