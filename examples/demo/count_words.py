"""Writes a file's most common long words to report.txt."""

import re
import sys
from collections import Counter
from pathlib import Path

try:
    words = re.findall(r"[a-z]{5,}", Path(sys.argv[1]).read_text().lower())
except OSError as error:
    sys.exit(str(error))
common = Counter(words).most_common(3)
Path("report.txt").write_text("".join(f"{word}: {count}\n" for word, count in common))
print(f"counted {len(words)} long words into report.txt")
