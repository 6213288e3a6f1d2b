from approvals.signin import links


def test_a_link_lands_a_newcomer_on_the_queue_with_no_click(live, windows):
    path = links.sign_in_path(live.person("ana", "reviewers").user)
    assert live.http.get(path).status_code == 200
    windows.open(None, path).wait_for_url("**/queue")
    assert live.http.get(path).status_code == 410
