from pathlib import Path


def servers_of(pid):
    """The process ids of the networks' servers that a process has started."""
    children = " ".join(each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children"))
    return [
        int(child)
        for child in children.split()
        if b"sal_ros.networks.server" in Path(f"/proc/{child}/cmdline").read_bytes()
    ]
