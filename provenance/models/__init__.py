from provenance.models.agents import Agent, AgentKey, Policy, PolicyVersion, ToolOrigin
from provenance.models.events import Event, EventKind
from provenance.models.graph import Edge, Mark, Proposal, Record, RecordSource
from provenance.models.sources import Retraction, StoredLabel, StoredSource, StoredWrite
from provenance.models.tasks import Task

__all__ = [
    "Agent",
    "AgentKey",
    "Edge",
    "Event",
    "EventKind",
    "Mark",
    "Policy",
    "PolicyVersion",
    "Proposal",
    "Record",
    "RecordSource",
    "Retraction",
    "StoredLabel",
    "StoredSource",
    "StoredWrite",
    "Task",
    "ToolOrigin",
]
