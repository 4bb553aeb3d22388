"""Certificates as people make them, with openssl."""

import subprocess
from pathlib import Path

FOR_A_HOST = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"]


def issue(folder: Path, name: str, issuer: str | None) -> None:
    """Writes NAME.crt and NAME.key: a loopback host's if there is an issuer, and else an authority's."""
    request(folder, name, *(["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key", *FOR_A_HOST] if issuer else []))


def request(folder: Path, name: str, *options: str) -> None:
    command = f"openssl req -x509 -newkey ed25519 -noenc -subj /CN={name} -out {name}.crt -keyout {name}.key"
    subprocess.run([*command.split(), *options], cwd=folder, check=True, capture_output=True)
