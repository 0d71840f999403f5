"""Rewrite the generated tables in docs/, which stand between `<!-- name -->` and `<!-- end -->`.

python scripts/maintenance/update_docs.py
"""

import re
from pathlib import Path

import benchmark_tables
import catalogue_tables

DOCS = Path(__file__).parents[2] / "docs"
TABLES = {table.__name__: table for table in (*catalogue_tables.TABLES, *benchmark_tables.TABLES)}


def refreshed(page: str) -> str:
    pattern = r"<!-- (\w+) -->\n.*?<!-- end -->"
    return re.sub(
        pattern, lambda m: f"<!-- {m[1]} -->\n{TABLES[m[1]]()}\n<!-- end -->", page, flags=re.DOTALL
    )


if __name__ == "__main__":
    for path in DOCS.rglob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
    benchmark_tables.draw_contests(DOCS / "figures/unseen.png")
