"""The limits of a container, from files laid out as the kernel lays them out."""

import pytest
from leastwise.web.server import machine


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "2000", "memory.high": "max", "cpu.max": "150000 100000"}),
        ("0::/", {"memory.max": "max", "memory.high": "2000", "cpu.max": "150000 100000"}),
        (
            "0::/pod/box",
            {
                "pod/memory.max": "2000",
                "pod/box/memory.max": "max",
                "pod/cpu.max": "max 100000",
                "pod/box/cpu.max": "75000 50000",
            },
        ),
        (
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
            {
                "memory/memory.limit_in_bytes": "2000",
                "cpu,cpuacct/cpu.cfs_quota_us": "150000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_a_container_s_limits_are_read_from_its_control_groups(tmp_path, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(machine.memory_limits(tmp_path)) == [2000]
    assert list(machine.cpu_quotas(tmp_path)) == [1.5]
