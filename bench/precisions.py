"""What each precision costs each published checkpoint, against `exact` on one short input."""

import argparse
import tempfile
from pathlib import Path

from engines import Tenon, add_common_options, tenon_from
from process import progress
from published import PUBLISHED, Published, mean_kl, pooled_cosine, top_agreement
from report import markdown
from safetensors.torch import load_file, save_file
from torch import Tensor

PRECISIONS = ["bf16", "int8", "int4"]


def row_for(model: Published, tenon: Tenon, precisions: list[str], folder: Path) -> list[str]:
    save_file({name: value.contiguous() for name, value in model.inputs().items()}, folder / "inputs")

    def evaluate(precision: str) -> Tensor:
        progress(f"{model.hub_id} {precision}")
        files = ["--inputs", folder / "inputs", "--outputs", folder / precision]
        tenon.call("eval", model.hub_id, *files, "--precision", precision)
        return load_file(folder / precision)[model.port]

    def cell(rounded: Tensor) -> str:
        if model.port != "logits":
            return f"cosine {pooled_cosine(exact, rounded):.5f}"
        return f"{mean_kl(exact, rounded):.2g}, {top_agreement(exact, rounded):.0%}"

    exact = evaluate("exact")
    return [model.hub_id, str(exact.shape[1]), *(cell(evaluate(precision)) for precision in precisions)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    by_id = {model.hub_id: model for model in PUBLISHED}
    parser.add_argument("--models", nargs="+", choices=by_id, default=list(by_id), metavar="ID")
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    options = parser.parse_args()
    rows = []
    for model in map(by_id.__getitem__, options.models):
        if isinstance(model.source, Path) and not model.source.exists():
            progress(f"skipping {model.hub_id}: there is no {model.source}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            rows.append(row_for(model, tenon_from(options), options.precisions, Path(folder)))
    print(markdown(["Mean KL, same top token", "Positions", *options.precisions], rows))


if __name__ == "__main__":
    main()
