"""examples/kubernetes.yaml, given to a real API server. There is no kubelet, so no pod runs."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import pytest
from anthropic.types import Model

from certificates import issue
from conftest import CONDA_BIN, EXAMPLES, PATIENCE, Json, eventually
from services import free_ports, running

MANIFEST = (EXAMPLES / "kubernetes.yaml").read_text()


class Cluster:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.port = folder, port

    def kubectl(self, arguments: str, manifest: str = "") -> subprocess.CompletedProcess[str]:
        # An empty kubeconfig keeps it from any cluster that the user has.
        options = f"--kubeconfig=/dev/null --cache-dir=cache --server=https://127.0.0.1:{self.port}"
        options += " --certificate-authority=ca.crt --token=admin-token"
        command = [str(CONDA_BIN / "kubectl"), *options.split(), *arguments.split()]
        return subprocess.run(
            command, cwd=self.folder, input=manifest, capture_output=True, text=True, timeout=PATIENCE
        )

    def apply(self, manifest: str) -> subprocess.CompletedProcess[str]:
        return self.kubectl("apply --server-side --validate=strict --warnings-as-errors -o json -f -", manifest)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    folder = tmp_path_factory.mktemp("cluster")
    issue(folder, "ca", None)
    issue(folder, "api", "ca")
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key"], check=True)
    (folder / "tokens.csv").write_text("admin-token,admin,1,system:masters\n")
    port, *etcd_ports = free_ports(3)
    clients, peers = (f"http://127.0.0.1:{etcd_port}" for etcd_port in etcd_ports)
    etcd = [
        str(CONDA_BIN / "etcd"),
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    api_server = [
        str(CONDA_BIN / "kube-apiserver"),
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        # The reconciler refuses a loopback address.
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--tls-cert-file={folder}/api.crt",
        f"--tls-private-key-file={folder}/api.key",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer=https://127.0.0.1:{port}",
        f"--service-account-key-file={folder}/accounts.key",
        f"--service-account-signing-key-file={folder}/accounts.key",
    ]
    with running(etcd), running(api_server):
        cluster = Cluster(folder, port)
        eventually("the API server", lambda: cluster.kubectl("get namespace default").returncode == 0)
        yield cluster


@pytest.fixture(scope="module")
def stored(cluster: Cluster) -> dict[str, Json]:
    """The manifest's objects by kind, as the API server keeps them."""
    applied = cluster.apply(MANIFEST)
    assert (applied.returncode, applied.stderr) == (0, "")
    return {item["kind"]: item for item in json.loads(applied.stdout)["items"]}


def test_the_api_server_accepts_the_manifest(stored: dict[str, Json]) -> None:
    assert stored.keys() == {"ConfigMap", "Deployment"}
    assert all(item["metadata"]["uid"] for item in stored.values())


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("readinessProbe", "readynessProbe", "readynessProbe: field not declared in schema"),
        ("{ name: config, mountPath", "{ name: conf, mountPath", 'Not found: "conf"'),
    ],
)
def test_the_api_server_refuses_a_misspelt_copy(cluster: Cluster, right: str, wrong: str, complaint: str) -> None:
    applied = cluster.apply(MANIFEST.replace(right, wrong))
    assert applied.returncode != 0
    assert complaint in applied.stderr


def test_agentd_accepts_the_pods_config_and_arguments(stored: dict[str, Json], tmp_path: Path) -> None:
    pod = stored["Deployment"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    assert int(env["AGENT_POD_GRACE_SECONDS"]) == pod["terminationGracePeriodSeconds"]

    issue(tmp_path, "tls", None)
    secret = {name: (tmp_path / name).read_text() for name in ["tls.crt", "tls.key"]}
    secret |= {name: f"the-{name}-value" for name in ["model-token", "tickets-token", "bearer"]}
    volumes = {"config": stored["ConfigMap"]["data"], "secrets": secret}
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}

    def rerooted(text: str) -> str:
        for path in mounts:
            text = text.replace(path, f"{tmp_path}{path}")
        return text

    for path, files in mounts.items():
        Path(rerooted(path)).mkdir(parents=True)
        for name, content in files.items():
            Path(rerooted(path), name).write_text(rerooted(content))

    command = ["agentd", "--validate-config", *map(rerooted, container["args"])]
    result = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=PATIENCE)
    assert [json.loads(line)["event"] for line in result.stderr.splitlines()] == ["config.valid"]
    assert result.returncode == 0


def test_the_providers_sdk_knows_the_model(stored: dict[str, Json]) -> None:
    listed, _any_other_text = get_args(Model)
    assert json.loads(stored["ConfigMap"]["data"]["agent.json"])["model"] in get_args(listed)
