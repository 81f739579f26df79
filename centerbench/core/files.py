"""Writing a file so that readers see the old one or the new one, never half of either."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` with the same extensions, and rename it to `path` on success.

    If the sibling is made a folder, it replaces a folder.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}{''.join(path.suffixes[-2:])}")
    old = draft.with_name(f".old{draft.name}")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():  # a rename replaces only an empty one
            path.rename(old)
        draft.replace(path)
    finally:
        for rest in (draft, old):
            shutil.rmtree(rest) if rest.is_dir() and not rest.is_symlink() else rest.unlink(missing_ok=True)
