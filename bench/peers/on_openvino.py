"""OpenVINO, quantised by NNCF with the job's own lines as calibration."""

import nncf
import openvino

from peers.export import export_embedder
from peers.job import Job, Work
from peers.text import embedder, padded, tokenizer_of

CALIBRATION_LINES = 64


def embed(job: Job) -> Work:
    graph, quantised = job.converted("embedder.onnx"), job.converted("embedder.xml")
    core = openvino.Core()
    if not graph.exists():
        export_embedder(job.folder, graph)
    if not quantised.exists():
        tokenizer = tokenizer_of(job)
        lines = [padded([tokenizer.encode(line).ids]) for line in job.inputs[:CALIBRATION_LINES]]
        data = nncf.Dataset([{"ids": ids, "mask": mask} for ids, mask in lines])
        model = nncf.quantize(core.read_model(graph), data, model_type=nncf.ModelType.TRANSFORMER)
        openvino.save_model(model, quantised)
    settings = {"INFERENCE_NUM_THREADS": job.threads, "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(quantised, "CPU", settings).create_infer_request()
    return embedder(
        job, lambda ids, mask: request.infer([ids, mask], share_inputs=True, share_outputs=True)[0]
    )
