from tests.support.api import code, ok
from tests.support.examples import REPAIR, SECRET, read


def test_a_person_outside_the_readers_sees_no_content_and_can_only_reject(gate):
    task = gate.agent(REPAIR.replace("reviewers: maintainers", "reviewers: reviewers")).task("Submit it.")
    fixture = read(task, "fixtures/k", SECRET)
    held = task.propose("submit_patch", {SECRET: SECRET}, explanation=SECRET, operation_id=SECRET)
    inside, outside = (
        gate.person("mo", "reviewers", "maintainers"),
        gate.person("ana", "reviewers", "security", "admins"),
    )
    paths = (f"/actions/{held['id']}", "/actions", f"/records/{fixture['id']}")

    assert [SECRET in inside.get(path).text for path in paths] == [True] * 3
    for path in (*paths, "/records", f"/actions/{held['id']}/evidence"):
        shown = str(ok(outside.get(path)))
        assert not [secret for secret in (SECRET, fixture["sha256"], "file:fixtures/k") if secret in shown]
    assert ok(inside.get(f"/actions/{held['id']}/evidence"))["spans"]
    assert (
        code(outside.review(held, "approve"))
        == code(outside.review(held, "amend", arguments={}))
        == (403, "forbidden")
    )
    assert SECRET not in str(outside.reject(held))


def test_an_owner_asked_to_declassify_sees_the_arguments_and_only_their_own_records(gate):
    task = gate.agent(REPAIR.replace("[workspace, code_review,", "[workspace, 'tracker:*',")).task(
        "Report it."
    )
    log, fixture = read(task, "logs/run.log", "timeout"), read(task, "fixtures/k", SECRET)
    held, owner = (
        task.propose("post_issue", {"tracker": "vendor", "text": "timeout"}),
        gate.person("olu", "owners"),
    )
    assert owner.look(held)["arguments"]["text"] == "timeout"
    assert [ok(owner.get(f"/records/{record['id']}"))["content"] for record in (log, fixture)] == [
        "timeout",
        None,
    ]


def test_a_person_in_no_built_in_group_opens_only_what_concerns_them(gate, task):
    held = task.propose("submit_patch", {"patch": "x"})
    asked, requester, stranger = (
        gate.person("mo", "maintainers"),
        gate.person("bo"),
        gate.person("eve", "finance"),
    )
    for path in (f"/actions/{held['id']}", f"/records/{task.records[0]['id']}"):
        assert [person.get(path).status_code for person in (asked, requester, stranger)] == [200, 200, 404]
    assert ok(stranger.get("/actions"))["results"] == ok(stranger.get("/records"))["results"] == []


def test_a_tighter_policy_masks_what_was_already_stored(gate, task):
    manifest, ana = read(task, "manifest.toml", "name = 'pool'"), gate.person("ana", "reviewers")
    gate.load(REPAIR.replace('toml": {trusted: true}', 'toml": {readers: [workspace]}'))
    assert ok(ana.get(f"/records/{manifest['id']}"))["masked"]
