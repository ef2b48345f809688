import re
import sys
import tomllib
from pathlib import Path

import pytest

import sklearn_fnirs
from sklearn_fnirs._utils.extras import import_optional

ROOT = Path(__file__).parents[2]
DISTRIBUTIONS = {
    "imblearn": "imbalanced-learn",
    "picard": "python-picard",
    "python_calamine": "python-calamine",
}


def test_a_missing_module_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r'needs h5py.*pip install "sklearn-fnirs\[recordings\]"'):
        import_optional("h5py", "recordings")


def test_each_named_extra_holds_the_module():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    package = Path(sklearn_fnirs.__file__).parent
    source = "".join(path.read_text(encoding="utf-8") for path in package.rglob("*.py"))
    calls = re.findall(r'import_optional\("(\w+)[\w.]*", "(\w+)"\)', source)
    assert calls
    for module, extra in calls:
        needed = DISTRIBUTIONS.get(module, module)
        assert any(line.startswith(needed) for line in project["optional-dependencies"][extra])
