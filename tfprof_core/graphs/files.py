"""The graph files and op logs in a run's folder, which a process parses once."""

import hashlib
import re
from collections.abc import Callable, Hashable, Iterator, Sequence

from tfprof_core.errors import BadInputError
from tfprof_core.executions import Executions
from tfprof_core.formats.content import plain_name, read_content
from tfprof_core.formats.contract import Format, Note, Piece, ReadContext, TableRows
from tfprof_core.formats.events import EVENTS
from tfprof_core.formats.messages import decode_text, first_field, is_text
from tfprof_core.formats.outcomes import skipping
from tfprof_core.graphs.embedded import event_graphs
from tfprof_core.graphs.graph import Graph, graph_fingerprint
from tfprof_core.graphs.knowledge import Knowledge
from tfprof_core.graphs.loading import (
    OpLog,
    Unwrapped,
    graph_message_type,
    read_op_log,
    unwrap_graph,
)
from tfprof_core.protos.graph_pb2 import GraphDef, MetaGraphDef

_OP_LOG_NAME = re.compile(r"(tfprof_log|op_?log)(\.pb|\.pbtxt|\.json|\.txt)?")
_GRAPH_NAME = re.compile(r"graph.*\.(pb|pbtxt|json)$")
_GRAPH_WORD = re.compile(r'\b(op|attr|signature|nodeDef|node_def)\\?"?\s*[:{]')


class RunGraphs:
    """All the graphs and op logs of a run. A file that cannot be read is left out, with a note."""

    def __init__(self, context: ReadContext, earlier: "RunGraphs | None" = None) -> None:
        """Runs of one model often hold copies of one file, which `earlier` has parsed already."""
        self._graphs: dict[Hashable, Graph] = {}
        self._by_digest: dict[bytes, tuple[Hashable, Graph]] = {}
        self._views: dict[tuple[Graph, ...], Knowledge] = {}
        self._in_events: dict[str, tuple[Graph, ...]] = {}
        reading = ReadContext(context.storage)
        for path in context.run_files.get(GRAPH.kind, []):
            with reading.rejecting(path):
                data = read_content(context.storage, path)
                digest = hashlib.sha256(data).digest()
                known = earlier._by_digest.get(digest) if earlier else None
                key, graph = self._by_digest[digest] = known or self._add(_unwrap_file(path, data))
                self._graphs.setdefault(key, graph)
        # Event files are named by time, and the latest graph is the likeliest to be current.
        for path in sorted(context.run_files.get(EVENTS.kind, []), reverse=True):
            with reading.rejecting(path):
                added = map(self._add, event_graphs(context.storage, path))
                self._in_events[path] = tuple(graph for _, graph in added)
        logs: list[OpLog] = []
        for path in context.run_files.get(OP_LOG.kind, []):
            with reading.rejecting(path):
                logs.append(read_op_log(read_content(context.storage, path)))
        self.knowledge = Knowledge(list(self._graphs.values()), logs)
        self.notes: list[Note] = reading.notes

    def for_steps_of(self, path: str) -> Knowledge:
        """An event file's own graph comes first: the model may have changed between restarts."""
        own = self._in_events.get(path, ())
        order = tuple(dict.fromkeys([*own, *self.knowledge.graphs]))
        if order not in self._views:
            self._views[order] = Knowledge(order, self.knowledge.op_logs)
        return self._views[order]

    def _add(self, unwrapped: Unwrapped) -> tuple[Hashable, Graph]:
        """Every checkpoint and every restart writes the graph again. One copy is kept."""
        key = graph_fingerprint(unwrapped.graph_def), unwrapped.trainable
        if key not in self._graphs:
            self._graphs[key] = Graph(*unwrapped)
        return key, self._graphs[key]


# A process works through a run's batches before it turns to another run, so it keeps one.
_latest: dict[Hashable, RunGraphs] = {}


def run_graphs(context: ReadContext) -> RunGraphs:
    """Adds a note to `context` for each file that cannot be read."""
    kinds = GRAPH.kind, OP_LOG.kind, EVENTS.kind
    key = tuple(
        context.file_info.get(path) for kind in kinds for path in context.run_files.get(kind, [])
    )
    graphs = _latest.get(key)
    if graphs is None:
        graphs = RunGraphs(context, *list(_latest.values())[:1])
        _latest.clear()
        if all(key) and not any(note.may_pass for note in graphs.notes):
            _latest[key] = graphs
    context.notes.extend(note for note in graphs.notes if note not in context.notes)
    return graphs


def _unwrap_file(path: str, data: bytes) -> Unwrapped:
    by_name = MetaGraphDef if plain_name(path).endswith(".meta") else GraphDef
    unwrapped = unwrap_graph(data, graph_message_type(data) or by_name)
    if not unwrapped.graph_def:
        raise BadInputError("a graph with no nodes")
    return unwrapped


def _is_graph(name: str, head: bytes) -> bool:
    if name.startswith("."):
        return False
    kind = graph_message_type(head)
    if kind is GraphDef and first_field(head):
        # Many a configuration file starts with `node` or `versions`.
        return bool(_GRAPH_WORD.search(decode_text(head)) or _GRAPH_NAME.search(name))
    return kind is not None or (name.endswith(".meta") and not (head and is_text(head)))


def _is_op_log(name: str, head: bytes) -> bool:
    return bool(_OP_LOG_NAME.fullmatch(name)) or first_field(head) in ("logentries", "idtostring")


def _companion(kind: str, what: str, recognises: Callable[[str, bytes], bool]) -> Format:
    def read(pieces: Sequence[Piece], context: ReadContext) -> Iterator[Executions | TableRows]:
        run_graphs(context)  # notes the files that are damaged
        return skipping(f"used as {what}; it holds no timings")(pieces, context)

    return Format(kind, recognises, read, together=True, companion=True)


GRAPH = _companion("graph", "the run's graph", _is_graph)
OP_LOG = _companion("op_log", "the run's op log", _is_op_log)
