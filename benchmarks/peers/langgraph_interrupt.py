# /// script
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres", "psycopg[binary]"]
# ///
"""LangGraph's interrupt and resume, in process, checkpointed to SQLite or to the PostgreSQL URL that is given.

For each line of input it runs once, and prints the seconds.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from typing import TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    approved: bool


@contextmanager
def checkpointer(database=None):
    if database:
        with PostgresSaver.from_conn_string(database) as saver:
            saver.setup()
            yield saver
    else:
        with (
            tempfile.TemporaryDirectory() as folder,
            SqliteSaver.from_conn_string(f"{folder}/state.db") as saver,
        ):
            yield saver


graph = StateGraph(State).add_node("ask", lambda _: {"approved": interrupt("May I?")}).add_edge(START, "ask")
with checkpointer(*sys.argv[1:]) as saver:
    compiled = graph.compile(checkpointer=saver)
    for number, _ in enumerate(sys.stdin):
        thread = {"configurable": {"thread_id": str(number)}}
        start = time.perf_counter()
        compiled.invoke({"approved": False}, thread)
        if not compiled.invoke(Command(resume=True), thread)["approved"]:
            sys.exit("The graph did not resume.")
        print(time.perf_counter() - start, flush=True)
