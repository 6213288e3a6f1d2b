"""The provenance graph of an imported conversation, drawn as a live task's is."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from approvals.evaluation.pages.steps import Conversation, ShownCall, ShownRecord
from approvals.pages.graph import ancestry
from approvals.pages.graph.ancestry import REST, Graph, Link, Node
from approvals.pages.graph.drawing import Drawing, draw

_MOST_CALLS = 4
_MOST_AT_FAULT = 2


def of_call(conversation: Conversation, call: ShownCall) -> Drawing:
    graph = _graph(conversation, [call.id], conversation.before(call))
    if REST in graph.nodes:
        graph.links.append(Link(REST, call.id, False, "in the context of"))
    return draw(graph)


def of_conversation(conversation: Conversation) -> Drawing:
    """Drawn to the first calls that were stopped, or with none of those to the last that were made."""
    stopped = [call for call in conversation.calls if call.verdict != "allowed"]
    ends = [call.id for call in stopped[:_MOST_CALLS] or conversation.calls[-_MOST_CALLS:]]
    return draw(_graph(conversation, ends, conversation.records.values()))


def _graph(conversation: Conversation, ends: list[str], among: Iterable[ShownRecord]) -> Graph:
    graph = ancestry.walk(partial(_visit, conversation), ends)
    rest = Counter(record.raw_kind for record in among if record.id not in graph.nodes)
    ancestry.fold(graph, rest, f"{conversation.url}#timeline")
    return graph


def _visit(conversation: Conversation, graph: Graph, ids: list[str]) -> list[Link]:
    links = []
    for step in (conversation.steps[one] for one in ids):
        if isinstance(step, ShownCall):
            graph.nodes[step.id] = Node(step.id, step.tool, f"Call, {step.verdict}", step.url, "action")
            links += _influences(conversation, step)
        else:
            graph.nodes[step.id] = _record_node(step)
            links += [Link(step.produced_by, step.id, False, "produced")] if step.produced_by else []
    return links


def _influences(conversation: Conversation, call: ShownCall) -> list[Link]:
    inferred = [
        Link(trace["record"], call.id, True, (trace["argument"] or "/the effect")[1:], not trace["passes"])
        for trace in call.traces
    ]
    at_fault = [record for record in conversation.before(call) if record.source in call.at_fault]
    failed = (
        Link(one.id, call.id, False, "failed the flow check of", True) for one in at_fault[-_MOST_AT_FAULT:]
    )
    return [*inferred, *failed]


def _record_node(record: ShownRecord) -> Node:
    trust = "trusted" if record.trusted else "untrusted"
    detail = trust.capitalize() if record.name == record.kind else f"{record.kind}, {trust}"
    return Node(record.id, record.name, detail, record.url, "masked" if record.masked else trust)
