import pytest

from uiscope import fanout


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_containers_limit_bounds_the_cores(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(fanout, "_CGROUP", tmp_path)
    monkeypatch.setattr(fanout, "_cpu_limit", fanout._cpu_limit.__wrapped__)
    monkeypatch.setattr(fanout.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert fanout.usable_cores() == cores
