"""Model files, made once and kept in the work folder."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from process import progress, run
from shapes import Shape


def shape_folder(work: Path, shape: Shape) -> Path:
    """A folder with the shape's config.json."""
    folder = work / shape.label
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(shape.config(), indent=2))
    return folder


def gguf_path(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.gguf"


def make_ggufs(model: Path, folder: Path, kinds: Iterable[str], quantize: Path | None) -> None:
    """Writes the GGUF files that `folder` lacks. `kinds` are llama-quantize's types."""
    missing = sorted({kind for kind in kinds if not gguf_path(folder, kind).exists()})
    if not missing:
        return
    if quantize is None:
        sys.exit(f"error: there is no {gguf_path(folder, missing[0])}\n  pass --quantize PATH/llama-quantize")
    progress(f"writing {', '.join(missing)} in {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    source, draft = folder / "source.part", folder / "quantised.part"
    try:
        run([sys.executable, Path(__file__).with_name("write_gguf.py"), model, source])
        for kind in missing:
            run([quantize, source, draft, kind])
            draft.rename(gguf_path(folder, kind))
    finally:
        source.unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
