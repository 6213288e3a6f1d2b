"""Plays each story up to its hold, then lets them all wait."""

import os
import sys
import threading
from collections.abc import Callable

import click
from argus_client import ArgusError

from argusweb.demo.agents.narration import Narrator
from argusweb.demo.agents.stories import STORIES


def _play(story: Callable[[Narrator], None], narrator: Narrator) -> None:
    try:
        story(narrator)
        narrator.say("done", "The task is finished.")
    except ArgusError as error:
        narrator.say("stopped", error.message)
    finally:
        narrator.paused.set()


def _play_all() -> None:
    for name, story in STORIES.items():
        narrator = Narrator(name)
        threading.Thread(target=_play, args=(story, narrator), daemon=True).start()
        narrator.paused.wait()
        click.echo()
    click.secho(f"The agents are waiting for you. Open {os.environ['ARGUS_DEMO_LINK']}\n", bold=True)


threading.Thread(target=_play_all, daemon=True).start()
# The server holds the other end, so this process ends with it, however that ends.
sys.stdin.read()
