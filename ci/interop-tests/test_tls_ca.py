"""The daemon as a client of an OpenSSL server whose authority is private."""

import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

from certificates import FOR_A_HOST, issue, request
from conftest import Daemon, Model


def test_an_authority_added_to_the_file_is_trusted_without_a_restart(daemon: Daemon) -> None:
    for name, issuer in [("old", None), ("new", None), ("model", "new")]:
        issue(daemon.folder, name, issuer)
    old, new = ((daemon.folder / name).read_text() for name in ["old.crt", "new.crt"])
    trusted = daemon.folder / "trusted.crt"
    trusted.write_text(old)
    with model_behind_tls(daemon):
        daemon.start({}, "--tls-ca=trusted.crt")
        assert "UnknownIssuer" in daemon.ask("hello")

        trusted.write_text(old + new)
        assert daemon.ask("hello") == "hello"
        assert not daemon.events("tls.ca.stale")

        trusted.write_text("")
        assert daemon.ask("hello") == "hello"
        assert "holds no PEM certificate" in daemon.events("tls.ca.stale")[0]["error"]


def test_a_plain_self_signed_certificate_gets_a_hint_that_works(daemon: Daemon) -> None:
    request(daemon.folder, "model")
    with model_behind_tls(daemon) as tls:
        daemon.start({}, "--tls-ca=model.crt")
        assert "-addext basicConstraints=CA:FALSE -addext subjectAltName=" in daemon.ask("hello")

        request(daemon.folder, "model", *FOR_A_HOST)
        tls.load_cert_chain(daemon.folder / "model.crt", daemon.folder / "model.key")
        assert daemon.ask("hello") == "hello"


@contextmanager
def model_behind_tls(daemon: Daemon) -> Iterator[ssl.SSLContext]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(daemon.folder / "model.crt", daemon.folder / "model.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        model.socket = tls.wrap_socket(model.socket, server_side=True)
        threading.Thread(target=model.serve_forever, args=[0.02], daemon=True).start()
        daemon.model_url = f"https://127.0.0.1:{model.server_port}"
        try:
            yield tls
        finally:
            model.shutdown()
