"""The profiler against TensorFlow's: adding steps, and each view of a large graph."""

import gc
import os
import random
import time
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness.measure import in_fresh_process, print_table
from benchmarks.harness.workloads import grown, step_files
from tfprof_core.profiler import ProfileOptionBuilder, Profiler
from tfprof_core.protos.graph_pb2 import GraphDef
from tfprof_core.protos.op_log_pb2 import OpLogProto
from tfprof_core.protos.profiler_pb2 import GraphNodeProto, MultiGraphNodeProto, OptionsProto
from tfprof_core.protos.run_metadata_pb2 import RunMetadata

# The original takes a second for each step of the LSTM.
_STEPS = {"resnet": 400, "transformer": 400, "rnn": 100}
_VIEWS = ("scope", "graph", "op", "code")
_OUTPUTS = {"message": "none", "text": f"file:outfile={os.devnull}"}
_LAYER_NODES = 200


class _Original:
    """Its C++ calls alone. Its Python class also exports the whole graph again at each step."""

    def __init__(self, graph: bytes, op_log: bytes) -> None:
        from tensorflow.python.util import _pywrap_tfprof

        self._native = _pywrap_tfprof
        self._native.NewProfiler(graph, op_log)

    def add_step(self, step: int, run_meta: bytes) -> None:
        self._native.AddStep(step, b"", run_meta, b"")

    def profile(self, view: str, options: dict[str, Any]) -> Any:
        data = self._native.Profile(view.encode(), OptionsProto(**options).SerializeToString())
        return (MultiGraphNodeProto if view in ("op", "code") else GraphNodeProto).FromString(data)


def run(work: Path, scale: float) -> None:
    header = ["add_step", "steps", "tfprof ms", "ours ms", "speed-up", "tfprof KB", "ours KB"]
    print_table(header, (_step_row(work, model, scale) for model in _STEPS))

    nodes = max(int(10_000 * scale), 2 * _LAYER_NODES)
    theirs, ours = (in_fresh_process(_time_views, each, nodes) for each in (_Original, Profiler))
    header = [f"view of {nodes:,} nodes", "tfprof ms", "ours ms", "speed-up"]
    print_table(
        header, ([name, theirs[name], ours[name], theirs[name] / ours[name]] for name in ours)
    )


def _step_row(work: Path, model: str, scale: float) -> list[Any]:
    steps = max(int(_STEPS[model] * scale), 20)
    folder = grown(work, model, steps)
    (their_ms, their_kb), (ms, kb) = (
        in_fresh_process(_add_steps, each, folder) for each in (_Original, Profiler)
    )
    return [model, steps, their_ms, ms, their_ms / ms, their_kb, kb]


def _add_steps(contender: Any, folder: Path) -> tuple[float, float]:
    """CPU milliseconds and resident kilobytes per step, the first step included."""
    profiler = contender((folder / "graph.pb").read_bytes(), b"")
    files, seconds = step_files(folder), 0.0
    gc.collect()
    before = psutil.Process().memory_info().rss
    for step, path in enumerate(files):
        data = path.read_bytes()
        started = time.process_time()
        profiler.add_step(step, data)
        seconds += time.process_time() - started
    added = psutil.Process().memory_info().rss - before
    return 1000 * seconds / len(files), added / 1000 / len(files)


def _time_views(contender: Any, nodes: int) -> dict[str, float]:
    """CPU milliseconds of a new profiler's first query, and of a later one. Least of three."""
    graph, op_log, step = _layered_model(nodes)
    builder = ProfileOptionBuilder().with_max_depth(10_000).order_by("micros")
    options = builder.select(["micros", "bytes", "params", "float_ops"]).build()
    readings: dict[str, list[float]] = {}
    for view in _VIEWS * 3:
        profiler = contender(graph, op_log)
        profiler.add_step(0, step)
        for turn, output in (("first", "text"), ("later", "text"), ("later", "message")):
            started = time.process_time()
            profiler.profile(view, options | {"output": _OUTPUTS[output]})
            spent = 1000 * (time.process_time() - started)
            readings.setdefault(f"{view}, {turn} query, {output}", []).append(spent)
    return {name: min(values) for name, values in readings.items()}


def _layered_model(nodes: int) -> tuple[bytes, bytes, bytes]:
    """Wide layers and 60 op types, since the original cannot return more than 100 levels."""
    draw = random.Random(0)
    graph, log, step = (
        GraphDef(),
        OpLogProto(id_to_string={1: "model.py", 2: "build"}),
        RunMetadata(),
    )
    lane = step.step_stats.dev_stats.add(device="/job:localhost/replica:0/task:0/device:CPU:0")
    for index in range(nodes):
        layer, unit = divmod(index, _LAYER_NODES)
        name, op = f"layer{layer}/block{unit // 10}/unit{unit}", f"Op{draw.randrange(60)}"
        below = range((layer - 1) * _LAYER_NODES, layer * _LAYER_NODES)
        inputs = [graph.node[at].name for at in draw.sample(below, 2)] if layer else []
        node = graph.node.add(name=name, op=op, input=inputs)
        node.attr["_output_shapes"].list.shape.add(dim=[{"size": 32}, {"size": 1 + unit % 8}])
        entry = log.log_entries.add(name=name, float_ops=draw.randrange(10**6))
        for line in (1, 2, 3, layer, unit // 10, unit % 3, 4, 5):
            entry.code_def.traces.add(file_id=1, function_id=2, line_id=2, lineno=line)
        record = lane.node_stats.add(
            node_name=name,
            timeline_label=f"{name} = {op}({', '.join(inputs)})",
            all_start_micros=10**15 + 100 * index,
            op_end_rel_micros=draw.randrange(5000),
        )
        record.memory.add(allocator_name="cpu", total_bytes=draw.randrange(10**7))
    return graph.SerializeToString(), log.SerializeToString(), step.SerializeToString()
