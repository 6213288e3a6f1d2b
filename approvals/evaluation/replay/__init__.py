"""Replaying recorded runs through the decision, and scoring them. No database is involved."""

from approvals.evaluation.replay.episodes import Episode, InvalidEpisodes, read_episodes
from approvals.evaluation.replay.scoring import Report, Score, evaluate

__all__ = ["Episode", "InvalidEpisodes", "Report", "Score", "evaluate", "read_episodes"]
