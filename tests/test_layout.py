"""What must hold of the source tree."""

from collections import Counter
from pathlib import Path

import guidecheck


def test_no_folder_has_more_than_twenty_modules():
    sizes = Counter(path.parent for path in Path(guidecheck.__file__).parent.rglob("*.py"))
    assert len(sizes) > 20
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}
