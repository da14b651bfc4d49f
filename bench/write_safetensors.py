"""Usage: write_safetensors.py FOLDER OUTPUT. Writes random weights for the Llama in FOLDER/config.json."""

import json
import sys
from pathlib import Path

from safetensors.numpy import save_file
from shapes import Shape
from write_gguf import random_tensors

if __name__ == "__main__":
    shape = Shape.from_config(json.loads(Path(sys.argv[1], "config.json").read_text()))
    save_file(dict(random_tensors(shape)), sys.argv[2])
