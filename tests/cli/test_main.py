import subprocess
import sys

import numpy as np
import pytest

from uiscope.cli.main import main


def modules_loaded_by(*arguments):
    program = "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    program += "from uiscope.cli.main import main; sys.exit(main())"
    return set(
        subprocess.run(
            [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
        ).stderr.split()
    )


def test_help_loads_nothing_heavy():
    assert not {"numpy", "pyarrow", "ray", "torch"} & modules_loaded_by("--help")


def test_a_query_on_stored_vectors_loads_neither_ray_nor_a_model(drawn_index):
    loaded = modules_loaded_by("apps", drawn_index, "coinfold")
    assert "pyarrow" in loaded
    assert not {"ray", "torch", "openvino", "boto3"} & loaded


def test_tables_for_people_hold_no_control_characters(import_sets, capsys):
    index = import_sets({"a/ios/1": np.eye(3), "b/ios/1": np.eye(3)}, {"b/ios/1": {"name": "B\x1b[2J"}})
    for command in ["apps", "a"], ["compare", "a", "b"], ["info"]:
        assert main([command[0], str(index), *command[1:]]) == 0
    printed = capsys.readouterr().out
    assert "0.0000    b/ios/1  3        B\\x1b[2J" in printed


def test_bad_input_exits_2(tmp_path, cli):
    assert "no index at" in cli("info", tmp_path, status=2)
    with pytest.raises(SystemExit, match="2"):
        main(["apps", str(tmp_path), "a", "-k", "0"])


def test_a_huge_k_gives_all_there_is(import_sets, cli):
    index, k = import_sets({"a/ios/1": np.eye(3), "b/ios/1": np.eye(3)}), 10**30
    assert len(cli("apps", index, "a", "-k", k)["results"]) == 1
    assert len(cli("screens", index, "--screen", "a", "000", "--no-fold", "-k", k)["results"]) == 6
    assert cli("pairs", index, "--nearest", k)["pairs"] == 2
    assert len(cli("apps", index, "a", "-k", k)["results"]) == 1


@pytest.mark.parametrize(("command", "flag"), [("train", "--rate"), ("import", "--pixels-per-degree")])
def test_nan_is_no_number(cli, capsys, command, flag):
    with pytest.raises(SystemExit, match="2"):
        cli("gaze", command, flag, "nan")
    assert f'{flag}: "nan" is not a number' in capsys.readouterr().err
