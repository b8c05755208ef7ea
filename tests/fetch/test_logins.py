import json

import pytest
from kit import server as kit_server
from kit.server import Fault, Server


@pytest.mark.parametrize("status", [302, 307])
def test_a_login_form_does_not_follow_a_redirect_to_another_origin(project, server, monkeypatch, status):
    forms = []

    def post(handler):
        forms.append(handler.rfile.read(int(handler.headers["Content-Length"])))
        handler.do_GET()

    monkeypatch.setattr(kit_server._Handler, "do_POST", post, raising=False)
    with Server() as registry:
        host = registry.url.removeprefix("http://")
        registry.headers["WWW-Authenticate"] = f'Bearer realm="{registry.url}/token"'
        registry.faults["/v2/"] = Fault(status=401)
        registry.faults["/token"] = Fault(redirect=server.url + "/token", status=status)
        (project.home / ".docker").mkdir()
        (project.home / ".docker/config.json").write_text(
            json.dumps({"auths": {host: {"identitytoken": "hunter2"}}})
        )
        project.lock(f"python: '3.11'\nimage: {{base: '{host}/base:1'}}").failed(3, "log in")
    assert [b"hunter2" in form for form in forms] == [True, False]
