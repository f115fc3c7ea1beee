import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.support.builder import marked_steps
from tests.support.captures import DEMO
from tfprof_widgets import load
from tfprof_widgets.cli import main
from tfprof_widgets.profile import TABLES


def test_summary_in_a_process_without_tensorflow_or_protobuf():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['tensorflow', 'google.protobuf', 'jax']));"
        f"from tfprof_widgets.cli import main; sys.exit(main(['summary', {str(DEMO)!r}]))"
    )
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True, timeout=120
    ).stdout
    for part in ("input-bound", "Mean step time", "steady training steps", "Whole capture", "DecodeJpeg"):
        assert part in output
    assert "Step time" not in output.splitlines(), "a chart leaves no empty heading"


def test_without_a_command_it_lists_them(capsys):
    assert main([]) == 2
    assert {"summary", "report", "compare", "doctor"} <= set("".join(capsys.readouterr()).split())


@pytest.mark.parametrize("table", TABLES)
def test_every_table_in_both_formats(table, capsys):
    expected = getattr(load(DEMO), table)()
    numbers = expected.select_dtypes("number").astype(float)
    assert main(["table", table, str(DEMO), "--format", "csv"]) == 0
    from_csv = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert main(["table", table, str(DEMO), "--format", "json"]) == 0
    from_json = pd.DataFrame(json.loads(capsys.readouterr().out), columns=expected.columns)
    for printed in (from_csv, from_json):
        assert printed.columns.tolist() == expected.columns.tolist()
        pd.testing.assert_frame_equal(printed[numbers.columns].astype(float), numbers, check_index_type=False)


def test_runs(tmp_path, capsys):
    marked_steps(1).save(tmp_path / "first")
    assert main(["runs", str(tmp_path)]) == 0
    assert "first" in capsys.readouterr().out


def test_bad_input_exits_with_2_and_one_message(tmp_path, capsys):
    assert main(["summary", str(tmp_path)]) == 2
    assert capsys.readouterr().err.startswith("tfprof: No capture found")


def test_demo_writes_and_opens_a_report(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    assert opened == [(tmp_path / "tfprof-demo.html").as_uri()]
    assert "input-bound" in (tmp_path / "tfprof-demo.html").read_text(encoding="utf-8")


def test_a_failed_report_leaves_nothing_and_a_capture_is_never_overwritten(tmp_path, capsys):
    capture = marked_steps(1).save(tmp_path / "logs")
    for target in (tmp_path / "logs", capture):
        assert main(["report", str(capture), "-o", str(target)]) == 2
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "logs", capture]
    assert len(load(capture).steps()) == 1


def test_a_report_does_not_reveal_where_the_capture_was(tmp_path):
    marked_steps(1).save(tmp_path / "secret-project" / "run")
    assert "secret-project" not in load(tmp_path / "secret-project").export_html(tmp_path / "r.html").read_text(
        encoding="utf-8"
    )


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(tmp_path, capsys):
    capture = marked_steps(5, 5)
    capture.stream().add("kernel", 1, 1, tf_op="=cmd\x1b[2J[bold]")
    capture.save(tmp_path)
    main(["summary", str(tmp_path)])
    assert "=cmd\\x1b[2J[bold]" in capsys.readouterr().out
    main(["table", "op_stats", str(tmp_path)])
    assert ",'=cmd\\x1b[2J[bold]," in capsys.readouterr().out
