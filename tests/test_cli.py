import base64
import json
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import fields
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from sklearn_fnirs.cli import app
from sklearn_fnirs.datasets import make_nback, write_nback_exports
from sklearn_fnirs.io import Preprocessing
from sklearn_fnirs.report import Options

DOCS = Path(__file__).parents[1] / "docs"


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small():
    X = np.random.default_rng(0).standard_normal((12, 2, 20))
    np.savez("small.npz", X=X, y=["a", "b"] * 6, sfreq=2, tmin=-2, age=range(12))


def test_help_loads_nothing_heavy():
    code = (
        "import sys, sklearn_fnirs.cli as c; c.app(['evaluate', '--help'], standalone_mode=False)"
    )
    output = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"])
    assert b"--permutations" in output
    assert not {b"numpy", b"sklearn", b"numba", b"pandas", b"matplotlib"} & set(output.split())


def test_predicting_needs_no_figures_templates_or_studies():
    code = "import sys; from sklearn_fnirs.report import predict; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code])
    unneeded = {b"matplotlib", b"jinja2", b"mne", b"sklearn_fnirs.model_selection"}
    assert not unneeded & set(output.split())


def test_every_option_is_offered_and_documented():
    commands = get_command(app).commands
    manual = "".join((DOCS / f"{page}.md").read_text("utf-8") for page in ("command", "prediction"))
    offered = {param.name for param in commands["evaluate"].params}
    for field in (*fields(Options), *fields(Preprocessing)):
        assert {field.name, field.name.removesuffix("s")} & offered
    flags = {flag for each in commands.values() for param in each.params for flag in param.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= set(
        re.findall(r"--[a-z-]+", manual)
    )


def test_the_demo_finds_the_planted_channels_and_ends_with_the_report():
    output = run("demo --out here").stdout
    assert output.startswith("SIMULATED")
    assert re.search(r"sensitivity +specificity +PPV +NPV\nbefore the prior.*\nafter the", output)
    assert Path(output.split()[-1]).read_text(encoding="utf-8").count("SIMULATED") == 1
    found = results("here")
    planted = {f"CH{index + 1}" for index in make_nback(1, 1).informative}
    assert len(planted ^ set(found["map"]["significant"])) <= 1
    before, after = found["tables"]["decisions"]
    assert after["ppv"] > before["ppv"]
    assert after["sensitivity"] < before["sensitivity"]
    assert found["pvalue"] < 0.01


def follow(guide, quick=""):
    """Run a guide's code and commands, and return what the commands print."""
    page, outputs = (DOCS / f"{guide}.md").read_text(encoding="utf-8"), []
    for language, code in re.findall(r"```(python|console)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
        else:
            line = code.removeprefix("$ sklearn-fnirs")
            outputs.append(run(line + quick * line.startswith(" evaluate")).stdout)
    return outputs


@pytest.mark.parametrize(
    ("guide", "prediction"),
    [
        ("rest", r"recording +patient"),
        ("spreadsheets", r"Against 10 labels(?s:.*)validation\.html"),
        ("visits", "seen in training"),
        ("scores", r"recording +[\d.]+ +[\d.]+ to [\d.]+"),
    ],
)
def test_a_guide_ends_with_its_prediction(guide, prediction):
    assert re.search(prediction, follow(guide, " --permutations 0 --folds 2 --repeats 1")[-1])


def test_the_tutorial_runs_as_written():
    pytest.importorskip("mne")
    evaluation, one, _ = follow("tutorial")
    assert evaluation.startswith("SIMULATED")
    assert results("results")["above_chance"]
    assert len(pd.read_csv("results/blocks.csv")) == 24 * 6
    assert re.search(r"recording +patient", one)
    assert pd.read_csv("checked/predictions.csv")["flags"].str.startswith("seen in training").all()


def test_reading_options_arrive_and_patients_names_reach_no_output():
    pytest.importorskip("mne")
    table = pd.read_csv(path := write_nback_exports("study", 3, 3, random_state=0))
    table["file"] = table["Patient"] = "Zzyzx " + table["subject"]
    table.to_csv(path, index=False)
    for path in list(Path("study").glob("*/*.csv")):
        renamed = Path("study", f"Zzyzx {path.parent.name}", f"Zzyzx {path.name}")
        renamed.parent.mkdir(exist_ok=True)
        renamed.write_text(path.read_text().replace("Name,Simulated", "Name,Zzyzx"))
    options = "--condition 2 --window 0:20 --baseline -5:0 --lowpass 0.5 --no-mean-correction"
    output = run(f"evaluate study --out out --permutations 2 {options}").output
    chosen = results("out")["recipe"]["preprocessing"]
    names = ("conditions", "window", "baseline", "lowpass", "mean_correction")
    assert [chosen[name] for name in names] == [["2"], [0, 20], [[-5, 0]], 0.5, False]
    output += run("predict out 'study/Zzyzx sub-01' --out out --marks pairs").output
    assert "seen in training" in output
    written = [path.read_bytes() for path in Path("out").rglob("*") if path.is_file()]
    figures = re.findall(rb"base64,([^\"]+)", Path("out/report.html").read_bytes())
    for content in [output.encode(), *written, *map(base64.b64decode, figures)]:
        assert b"zzyzx" not in content.replace(b"\0", b"").lower()  # arrays hold text as UTF-32


def test_analysis_options_arrive(small):
    options = (
        "--classes b a --prevalence 0.2 --folds 3 --confound age --kernel linear+rbf --audit "
        "--class-weight balanced --band 0:0.3 --band 0.3:1 --seed 7 --repeats 2 "
        "--baseline none --jobs 1"
    )
    run(f"evaluate small.npz --out out --permutations 0 {options}")
    expected = Options(
        classes=["b", "a"],
        prevalence=0.2,
        folds=3,
        confounds=["age"],
        kernel="linear+rbf",
        audit=True,
        class_weight="balanced",
        bands=[[0, 0.3], [0.3, 1]],
        seed=7,
        repeats=2,
        permutations=0,
    )
    assert Options(**results("out")["options"]) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate absent.csv --out out", "absent.csv does not exist"),
        ("evaluate small.npz --out small.npz", "is a file"),
        ("evaluate small.npz --out out --window 5", "--window takes two numbers"),
        ("evaluate small.npz --out out --prevalence 0.1", "--classes"),
        ("evaluate small.npz --out out --band 5:6", "holds no frequency"),
        ("predict small.npz small.npz", "is not a model"),
        ("predict . small.npz", "model.npz does not exist"),
    ],
)
def test_an_error_is_one_message(small, line, message):
    result = run(line, status=1)
    assert re.search(rf"^Error: .*{message}.*\n\Z", result.stderr, re.MULTILINE)
    assert not result.stdout


def test_a_label_that_the_output_cannot_encode_is_no_crash(tmp_path):
    X, y = np.random.default_rng(0).standard_normal((8, 2, 6)), ["control", "病人"] * 4
    np.savez(tmp_path / "study.npz", X=X, y=y, sfreq=1)
    arguments = ["evaluate", f"{tmp_path}/study.npz", f"--out={tmp_path}/out", "--permutations=0"]
    result = CliRunner(charset="cp1252").invoke(app, arguments)
    assert result.exit_code == 0
    assert "\\u75c5" in result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_long_run_with_one_message(small):
    # A test run in the background would pass on that it ignores the signal.
    code = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); "
    code += "from sklearn_fnirs.cli import app; app()"
    line = ["evaluate", "small.npz", "--out", "out", "--permutations", "100000", "--jobs", "2"]
    with subprocess.Popen([sys.executable, "-c", code, *line], stderr=subprocess.PIPE) as process:
        said = b"".join(takewhile(lambda said: b"Main test" not in said, process.stderr))
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().startswith(b"Interrupted. The same command resumes")
    assert process.returncode == 130
    assert b"The permutations will take" in said
