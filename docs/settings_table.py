"""Rewrites `config/default.yaml` and the table in `docs/settings.md` from the code."""

import json
import re
from pathlib import Path

from sal_ros import Config
from sal_ros.io.settings import as_ros_yaml

DOCS = Path(__file__).parent


def table() -> str:
    """Return the Markdown table of all settings."""
    rows = ["| setting | default | range | meaning |", "|---|---|---|---|"]
    for name, value, help, unit, limits in Config().settings():
        span = f"{limits[0]:,.10g} to {limits[1]:,.10g} {unit}".strip() if limits else ""
        rows.append(f"| `{name}` | `{json.dumps(value)}` | {span} | {help} |")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    (DOCS.parent / "config/default.yaml").write_text(as_ros_yaml(Config()), encoding="utf-8")
    page = DOCS / "settings.md"
    text = re.sub(
        r"\| setting \|.*\n(\|.*\n)*", lambda _: table(), page.read_text(encoding="utf-8")
    )
    page.write_text(text, encoding="utf-8")
