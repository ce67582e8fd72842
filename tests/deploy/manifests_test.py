"""The manifests, against a real kube-apiserver on loopback. There is no node, so no pod runs."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.install.programs import CACHE, output

PROGRAMS = CACHE / "kubernetes/bin"
JOB = "deploy/kubernetes/import-job.yaml"

pytestmark = pytest.mark.skipif(not PROGRAMS.is_dir(), reason="kube-apiserver needs micromamba")


def free_ports(count):
    with ExitStack() as stack:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(listener).getsockname()[1] for listener in listeners]


def eventually(attempt):
    deadline = time.monotonic() + 180
    while True:
        try:
            return attempt()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Talks to a control plane of its own, which admits only pods that are `restricted`."""
    folder = tmp_path_factory.mktemp("cluster")
    api, etcd, peer = (f"127.0.0.1:{port}" for port in free_ports(3))
    token, key, config = secrets.token_hex(), folder / "accounts.key", folder / "kubeconfig"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    output("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key)
    cluster = {"server": f"https://{api}", "certificate-authority": "apiserver.crt"}
    settings = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    config.write_text(json.dumps(settings))
    env = {"HOME": folder, "KUBECONFIG": config}

    def run(*arguments, **options):
        return output(PROGRAMS / "kubectl", "--warnings-as-errors", *arguments, env=env, **options)

    with ExitStack() as stack:

        def start(program, flags):
            command = [PROGRAMS / program, *flags.split()]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=env))
            stack.callback(process.kill)

        start(
            "etcd",
            f"""--listen-client-urls=http://{etcd} --advertise-client-urls=http://{etcd}
            --listen-peer-urls=http://{peer} --unsafe-no-fsync --log-level=error""",
        )
        start(
            "kube-apiserver",
            f"""--etcd-servers=http://{etcd} --secure-port={api.split(":")[1]} --cert-dir=.
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --token-auth-file=tokens.csv --service-cluster-ip-range=10.0.0.0/24
            --service-account-issuer=test --service-account-key-file={key.name}
            --service-account-signing-key-file={key.name}""",
        )
        eventually(lambda: run("get", "--raw=/readyz"))
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        eventually(lambda: run("label", "namespace", "default", *levels))
        start(
            "kube-controller-manager",
            f"""--kubeconfig={config.name} --secure-port=0 --leader-elect=false
            --controllers=deployment,replicaset,job,disruption,serviceaccount""",
        )
        eventually(lambda: run("get", "serviceaccount", "default"))
        yield run


@pytest.fixture(scope="module")
def service(kubectl):
    """The text of what `kubectl apply -k` sends. Bazel gives the files as links."""
    return kubectl("kustomize", "--load-restrictor=LoadRestrictionsNone", "deploy/kubernetes")


def pods(kubectl, labels, count):
    selector = ",".join(f"{name}={value}" for name, value in labels.items())
    found = json.loads(kubectl("get", "pods", "-ojson", f"--selector={selector}"))["items"]
    assert len(found) == count
    return found


def test_the_service_and_the_budget_cover_the_replicas_alone(kubectl, service):
    applied = json.loads(kubectl("apply", "--validate=strict", "-ojson", "-f-", input=service))
    specs = {item["kind"]: item["spec"] for item in applied["items"]}
    job = json.loads(kubectl("create", "--validate=strict", "-ojson", "-f", JOB))
    importers = eventually(lambda: pods(kubectl, job["spec"]["selector"]["matchLabels"], 4))
    for pod in importers:  # The arguments refer to this variable, which the controller adds.
        assert "JOB_COMPLETION_INDEX" in [v["name"] for v in pod["spec"]["containers"][0]["env"]]

    replicas = eventually(lambda: pods(kubectl, specs["Service"]["selector"], 2))
    pods(kubectl, specs["PodDisruptionBudget"]["selector"]["matchLabels"], 2)
    [port] = specs["Service"]["ports"]
    [container] = replicas[0]["spec"]["containers"]
    [target] = [each for each in container["ports"] if each["name"] == port["targetPort"]]
    assert f"--listen=0.0.0.0:{target['containerPort']}" in container["args"]
    assert f"--server=opblame:{port['port']}" in importers[0]["spec"]["containers"][0]["args"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("readinessProbe", "readynessProbe", "unknown field"),
        ("completionMode: Indexed", "completionMode: Ranked", "Unsupported value"),
        ("runAsNonRoot: true", "runAsNonRoot: false", "would violate PodSecurity"),
    ],
)
def test_a_mistake_is_rejected(kubectl, service, right, wrong, message):
    text = f"{service}---\n{Path(JOB).read_text()}".replace(" name: opblame\n", " name: trial\n")
    trial = ["create", "--dry-run=server", "--validate=strict", "-f-"]
    kubectl(*trial, input=text)
    assert message in kubectl(*trial, input=text.replace(right, wrong), status=1)
