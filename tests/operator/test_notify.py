"""Notifications, through the real Apprise to a web hook on the loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue

import pytest

from pemfc_edge.config.services import Notify
from pemfc_edge.errors import UserError
from pemfc_edge.outputs.notify import notifiers, send_test
from pemfc_edge.status import Event
from tests.operator.helpers import PATIENCE_S, RAISED, START, eventually, made_up_tick, note

SECRET = "s3cret"


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status
            if status == 200:
                server.received.put(message)
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.received = 200, Queue()
        server.url = f"json://rig:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_an_alarm_leads_the_message_and_survives_an_outage_of_the_service(hook, monkeypatch):
    monkeypatch.setattr("pemfc_edge.outputs.notify._RETRY_S", 0.1)
    hook.status = 500
    (notifier,) = notifiers(Notify(urls=[hook.url]))
    lost = Event("sensor_lost", "warning", "Lost camera.")
    notifier.publish(made_up_tick(START, note("not worth a push"), lost, RAISED))
    assert SECRET not in eventually(lambda: notifier.drain.trouble)
    hook.status = 200
    message = hook.received.get(timeout=PATIENCE_S)
    notifier.close()
    assert message["title"].endswith(": Flooding warning")
    assert [line[20:] for line in message["message"].splitlines()] == [lost.message, RAISED.message]


def test_check_sends_to_every_url_and_names_a_bad_one_by_its_place(hook):
    with pytest.raises(UserError, match=r"urls\[0\] is not a URL") as refusal:
        send_test(Notify(urls=[f"nonsense://{SECRET}", hook.url]))
    assert SECRET not in str(refusal.value)
    assert "test message" in hook.received.get_nowait()["message"]
