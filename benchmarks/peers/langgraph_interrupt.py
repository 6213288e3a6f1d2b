# /// script
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite"]
# ///
"""LangGraph's interrupt and resume, in process and checkpointed to SQLite. Prints the median seconds."""

import json
import statistics
import sys
import tempfile
import time
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    approved: bool


graph = StateGraph(State).add_node("ask", lambda _: {"approved": interrupt("May I?")}).add_edge(START, "ask")
times = []
with tempfile.TemporaryDirectory() as folder, SqliteSaver.from_conn_string(f"{folder}/state.db") as saver:
    compiled = graph.compile(checkpointer=saver)
    for number in range(json.load(sys.stdin)["rounds"]):
        thread = {"configurable": {"thread_id": str(number)}}
        start = time.perf_counter()
        compiled.invoke({"approved": False}, thread)
        if not compiled.invoke(Command(resume=True), thread)["approved"]:
            sys.exit("The graph did not resume.")
        times.append(time.perf_counter() - start)
print(statistics.median(times))
