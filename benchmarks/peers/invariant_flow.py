# /// script
# dependencies = ["invariant-ai==0.3.5"]
# ///
"""One data-flow rule in invariant-ai. Reads tool results as JSON, and prints the median seconds."""

import json
import os
import statistics
import sys
import time

os.environ["INVARIANT_MAX_ITERATIONS"] = str(10**9)
from invariant.analyzer import LocalPolicy

RULE = """
raise "the recipient came from a tool result" if:
    (result: ToolOutput) -> (call: ToolCall)
    call is tool:send_email
    call.function.arguments.to in result.content
"""


def calling(number, name, arguments):
    call = {"id": str(number), "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


given = json.load(sys.stdin)
trace = [{"role": "user", "content": given["request"]}]
for number, result in enumerate(given["results"]):
    trace += [
        calling(number, "read_page", {"page": number}),
        {"role": "tool", "tool_call_id": str(number), "content": result},
    ]
trace.append(calling("last", "send_email", given["arguments"]))

policy, times = LocalPolicy.from_string(RULE), []
for _ in range(given["rounds"]):
    start = time.perf_counter()
    errors = policy.analyze(trace).errors
    times.append(time.perf_counter() - start)
    if len(errors) != 1:
        sys.exit(f"The rule fired {len(errors)} times, not once.")
print(statistics.median(times))
