"""Times translation, transcription and embedding beside CTranslate2, ONNX Runtime, OpenVINO and PyTorch."""

import argparse
import json
import re
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

from engines import Tenon, add_common_options, tenon_from
from peers.job import Job
from process import progress, run
from report import markdown, verdict, with_spread
from results import TENON

BENCH = Path(__file__).resolve().parent
# These switch off OpenVINO's and NNCF's telemetry.
PEER_ENVIRONMENT = {"PYTHONPATH": str(BENCH), "CI": "true", "NNCF_CI": "1"}
REFERENCE = "pytorch"
QUERY = "How do I cut a mortise and tenon joint by hand?"


@dataclass
class Task:
    label: str
    job: Job
    bar: float
    peers: list[str]
    milliseconds: dict[str, list[float]] = field(default_factory=dict)
    """For each input."""
    outputs: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, engine: str, seconds: float, outputs: list[Any]) -> None:
        self.milliseconds.setdefault(engine, []).append(1e3 * seconds / len(self.job.inputs))
        self.outputs[engine] = outputs


def list_tasks(options: argparse.Namespace) -> list[Task]:
    text = " ".join(options.text.read_text(errors="replace").split())
    lines = [line for line in re.split(r"(?<=[.!?'])\s+", text) if len(line) < 1000][:1000]
    sentences = [f"translate English to German: {line}" for line in lines if 12 <= line.count(" ") < 30][:32]

    def job(kind: str, model: str, inputs: list[str], **more: int) -> Job:
        return Job(
            kind, str(options.work / model), "int8", inputs, str(options.work), options.threads, **more
        )

    tasks = []
    # Random weights never end a sentence.
    for model, lengths in (("t5-small", {}), ("seq2seq512", {"min_tokens": 32, "max_tokens": 32})):
        one = job("translate", model, sentences[:8], **lengths)
        ways = {
            "greedy": one,
            "beam 4": replace(one, beams=4),
            "batch 32": replace(one, inputs=sentences, batch=32),
        }
        for name, way in ways.items():
            peers = ["ctranslate2", "onnxruntime"]
            tasks.append(Task(f"{model} int8, {name}", way, 2, peers))
            tasks.append(
                Task(f"{model} exact, {name}", replace(way, precision="exact"), 1.3, [*peers, REFERENCE])
            )
    speech = job("transcribe", "whisper-base", [str(options.audio)])
    tasks.append(
        Task("whisper-base int8", speech, 2, ["ctranslate2", *(["whisper.cpp"] if options.whisper else [])])
    )
    peers = ["onnxruntime", "openvino"]
    many = job("embed", "all-MiniLM-L6-v2", lines, batch=16)
    tasks.append(Task(f"MiniLM int8, {len(lines):,} lines", many, 1.5, peers))
    tasks.append(Task("MiniLM int8, one query", replace(many, inputs=[QUERY] * 200, batch=1), 2, peers))
    return [task for task in tasks if re.search(options.rows, task.label)]


def prepare_peers(work: Path) -> Path:
    """A Python with the peers. It takes torch and transformers from this one."""
    python = work / "peers-env" / "bin" / "python"
    if not python.exists():
        run([sys.executable, "-m", "venv", "--system-site-packages", python.parents[1]])
    run([python, "-m", "pip", "install", "--quiet", "--requirement", BENCH / "peers" / "requirements.txt"])
    if not (work / "seq2seq512").exists():
        run([python, "-m", "peers.models", work], PEER_ENVIRONMENT)
    return python


def time_peer(python: Path, peer: str, jobs: list[Job]) -> list[tuple[float, list[Any]]]:
    listing = Path(jobs[0].work) / "jobs.json"
    listing.write_text(json.dumps([asdict(job) for job in jobs]))
    output = run([python, "-m", "peers", peer, listing], PEER_ENVIRONMENT).output
    return [(result["seconds"], result["outputs"]) for result in json.loads(output.splitlines()[-1])]


def time_whisper_cpp(program: Path, model: Path, job: Job) -> tuple[float, list[Any]]:
    greedy = ["-bs", 1, "-bo", 1, "-nt", "-l", "en"]
    finished = run([program, "-m", model, "-f", job.inputs[0], "-t", job.threads, *greedy])
    times = dict(re.findall(r"(\w+) time = +([\d.]+) ms", finished.log))
    return (float(times["total"]) - float(times["load"])) / 1e3, [finished.output]


def time_tenon(tenon: Tenon, job: Job) -> tuple[float, list[Any]]:
    model = [job.folder, "--precision", job.precision]
    lines = Path(job.work) / "lines.txt"
    lines.write_text("\n".join(job.inputs))
    if job.kind == "transcribe":
        seconds, results = tenon.timed("run", *model, "--audio", job.inputs[0], "--language", "en")
    elif job.kind == "translate":
        search = ["--beams", job.beams, "--min-tokens", job.min_tokens, "--max-tokens", job.max_tokens]
        seconds, results = tenon.timed("run", *model, "--batch-file", lines, "--batch", job.batch, *search)
    else:
        seconds, (result,) = tenon.timed("embed", *model, "--prompt-file", lines)
        if job.batch == 1:
            # `embed` gives each thread a line of its own, which would hide the time of one.
            tokens = sum(map(bool, tenon.call("tokenize", job.folder, "--prompt", QUERY)[0]["ids"]))
            rate = tenon.call("bench", *model, "--prefill", tokens, "--repeats", len(job.inputs))[0]
            seconds = len(job.inputs) * tokens / rate["prefill_tokens_per_s"]
        return seconds, result["embeddings"]
    return seconds, [result["text"] for result in results]


def agreement(outputs: list[Any], expected: list[Any]) -> float:
    """The mean cosine of embeddings, or the share of texts with the same words."""
    pairs = zip(outputs, expected, strict=True)
    if isinstance(expected[0], str):
        return fmean(re.findall(r"\w+", text) == re.findall(r"\w+", wanted) for text, wanted in pairs)
    return fmean(sum(a * b for a, b in zip(row, wanted, strict=True)) for row, wanted in pairs)


def table(tasks: list[Task], expected: list[list[Any]]) -> str:
    engines = list(dict.fromkeys(engine for task in tasks for engine in task.milliseconds))

    def cells(task: Task, wanted: list[Any]) -> list[str]:
        times = task.milliseconds
        ratio = min(median(times[peer]) for peer in task.peers) / median(times[TENON])
        figures = {
            name: f"{with_spread(times[name])} ({agreement(task.outputs[name], wanted):.4g})"
            for name in times
        }
        judged = [f"{ratio:.2f}x", f"{task.bar:g}x", verdict(ratio >= task.bar)]
        return [task.label, *(figures.get(name, "") for name in engines), *judged]

    header = ["Milliseconds an input (agreement)", *engines, "Ratio", "Bar", "Result"]
    return markdown(header, list(map(cells, tasks, expected)))


def expected_outputs(python: Path, tasks: list[Task]) -> list[list[Any]]:
    """PyTorch's, from a row that timed it if there is one."""
    known = {repr(task.job): task.outputs[REFERENCE] for task in tasks if REFERENCE in task.outputs}
    jobs = [replace(task.job, precision="exact") for task in tasks]
    if missing := [job for job in jobs if repr(job) not in known]:
        for job, (_, outputs) in zip(missing, time_peer(python, REFERENCE, missing), strict=True):
            known[repr(job)] = outputs
    return [known[repr(job)] for job in jobs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    add = parser.add_argument
    add("--text", type=Path, required=True, help="English prose")
    add("--audio", type=Path, required=True, help="under 30 s of English, at 16 kHz")
    add("--whisper", type=Path, nargs=2, metavar=("PROGRAM", "MODEL"), help="whisper-cli, and base in Q8_0")
    add("--rows", default="", metavar="PATTERN", help="a regular expression, such as 't5.*int8'")
    add("--rounds", type=int, default=1, help="turns that each engine gets on each row (default: 1)")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    python, tenon, tasks = prepare_peers(options.work), tenon_from(options), list_tasks(options)

    for turn in range(options.rounds):
        for engine in dict.fromkeys([TENON, *(peer for task in tasks for peer in task.peers)]):
            progress(f"round {turn + 1}: {engine}")
            mine = [task for task in tasks if engine in (TENON, *task.peers)]
            if engine == TENON:
                results = [time_tenon(tenon, task.job) for task in mine]
            elif engine == "whisper.cpp":
                results = [
                    time_whisper_cpp(options.whisper[0], options.whisper[1], task.job) for task in mine
                ]
            else:
                results = time_peer(python, engine, [task.job for task in mine])
            for task, (seconds, outputs) in zip(mine, results, strict=True):
                task.add(engine, seconds, outputs)
    print(table(tasks, expected_outputs(python, tasks)))


if __name__ == "__main__":
    main()
