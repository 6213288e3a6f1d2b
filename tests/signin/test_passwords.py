import pytest


@pytest.mark.parametrize("field", ["login", "username"])
def test_signing_in_and_out(gate, client, field):
    gate.person("ana", password="correct horse battery")
    assert client.get("/accounts/login/").status_code == 200
    assert client.post("/accounts/login/", {field: "ana", "password": "wrong"}).status_code == 200
    assert (
        client.post("/accounts/login/", {field: "ana", "password": "correct horse battery"}).url == "/queue"
    )
    client.post("/accounts/logout/")
    assert "_auth_user_id" not in client.session
