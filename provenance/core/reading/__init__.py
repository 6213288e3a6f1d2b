"""What is learnt from a record once, when it arrives."""

from provenance.core.reading.intake import read
from provenance.core.reading.model import Field, Reading, Span, trust_score

__all__ = ["Field", "Reading", "Span", "read", "trust_score"]
