"""Step 4 of the decision: who asked for a call, and where its arguments came from."""

from provenance.core.influence.assessment import assess, passages
from provenance.core.influence.entries import Entry, Producer
from provenance.core.influence.findings import Fault, Influence, Trace
from provenance.core.influence.index import Context, Index

__all__ = ["Context", "Entry", "Fault", "Index", "Influence", "Producer", "Trace", "assess", "passages"]
