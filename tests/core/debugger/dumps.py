"""Hand-built graphs, watches and dumps."""

import math

import numpy as np
from google.protobuf import text_format

from tests.support.traces import CPU, EPOCH_US, write
from tfprof_core.debugger import layout
from tfprof_core.debugger.dtypes import dtype_number
from tfprof_core.debugger.watching.decorator import DebugGraphDecorator
from tfprof_core.protos.event_pb2 import Event
from tfprof_core.protos.graph_pb2 import GraphDef, NodeDef
from tfprof_core.protos.tensor_pb2 import DT_FLOAT, TensorProto

NAN, INF = math.nan, math.inf
IDENTITY, SUMMARY, NAN_COUNT = "DebugIdentity", "DebugNumericSummary", "DebugNanCount"


def node(name, op, *inputs, device="", **attributes):
    """Attributes are in text format, as `T="type: DT_INT32"`. The type is float unless given."""
    made = NodeDef(name=name, op=op, input=inputs, device=device)
    made.attr["dtype" if op in ("Placeholder", "Const", "VariableV2") else "T"].type = DT_FLOAT
    for key, text in attributes.items():
        text_format.Merge(text, made.attr[key])
    return made


def graph(*nodes):
    return GraphDef(node=nodes)


def model():
    """loss = log(x * w) + x"""
    return graph(
        node("x", "Placeholder"),
        node("w", "VariableV2"),
        node("w/read", "Identity", "w"),
        node("net/mul", "Mul", "x", "w/read"),
        node("net/log", "Log", "net/mul"),
        node("loss", "AddV2", "net/log", "x"),
    )


def watch(name, *ops, slot=0, urls=("file:///dump",), tolerant=False):
    return {
        "node_name": name,
        "output_slot": -1 if name == "*" else slot,
        "debug_ops": list(ops or [IDENTITY]),
        "debug_urls": list(urls),
        "tolerate_debug_op_creation_failures": tolerant,
    }


def options(*watches):
    return {"debug_tensor_watch_opts": list(watches)}


def decorate(plain, *watches, **arguments):
    return DebugGraphDecorator(options(*watches)).decorate(plain, **arguments)


def tensor(values, dtype="float32"):
    array = np.asarray(values, dtype)
    shape = {"dim": [{"size": size} for size in array.shape]}
    number = dtype_number(array.dtype.name)
    return TensorProto(dtype=number, tensor_shape=shape, tensor_content=array.tobytes())


def summary(values, lower=-INF, upper=INF):
    """What DebugNumericSummary makes of a row of floats."""
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)]
    inside = finite[(finite > lower) & (finite < upper)]
    counts = [np.isnan(values), values <= lower, inside < 0, inside == 0, inside > 0]
    counts.append((values >= upper) & (values > lower))
    moments = [finite.mean(), finite.var()] if len(finite) else [NAN, NAN]
    extremes = [finite.min(initial=INF), finite.max(initial=-INF)]
    slots = [1, len(values), *map(np.sum, counts), *extremes, *moments, DT_FLOAT, 1, len(values)]
    return tensor(slots, "float64")


class DumpWriter:
    """Writes each file ten microseconds after the last."""

    def __init__(self, root, start=0):
        self.root, self._micros = root, EPOCH_US + start

    def _write(self, stem, **fields):
        self._micros += 10
        return write(self.root / f"{stem}_{self._micros}", Event(wall_time=self._micros, **fields))

    def graph(self, plain, *watches, device=CPU):
        data = decorate(plain, *watches, device_name=device).graph.SerializeToString()
        return self._write(f"{layout.device_folder(device)}/_tfdbg_graph_hash1", graph_def=data)

    def call(self, global_step=-1, index=1, executor_step=0, fetch="loss:0"):
        message = (
            f'{{"global_step":{global_step},"session_run_index":{index},'
            f'"executor_step_index":{executor_step},"input_names":[],'
            f'"output_names":["{fetch}"],"target_nodes":[]}}'
        )
        stem = f"_tfdbg_core_metadata_sessionrun{index:014}"
        return self._write(stem, log_message={"message": message})

    def tensor(self, name, values, op=IDENTITY, slot=0, device=CPU):
        """`values` is a TensorProto, or the floats that the op is to look at."""
        if not isinstance(values, TensorProto):
            count = tensor([np.isnan(values).sum()], "int64")
            values = {IDENTITY: tensor(values), SUMMARY: summary(values), NAN_COUNT: count}[op]
        stem = f"{layout.device_folder(device)}/{name}_{slot}_{op}"
        return self._write(stem, summary={"value": [{"tensor": values}]})


def write_training(root, op=IDENTITY):
    """Three calls of `model`, at steps 100 to 102. In the last, the logarithm meets -2."""
    dump = DumpWriter(root)
    dump.graph(model(), *(watch(name, op) for name in ("x", "w", "net/mul", "net/log", "loss")))
    for call, second in enumerate([1.0, 1.0, -1.0]):
        dump.call(100 + call, index=7 + call, executor_step=call)
        log = math.log(2) if second > 0 else NAN
        dump.tensor("x", [0.5, second], op)
        dump.tensor("w", [2, 2], op)
        dump.tensor("net/mul", [1, 2 * second], op)
        dump.tensor("net/log", [0, log], op)
        dump.tensor("loss", [0.5, log + second], op)
    return dump
