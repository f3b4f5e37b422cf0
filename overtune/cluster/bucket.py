"""Opens the cluster's bucket from outside the cluster."""

import base64
import select
import socketserver
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from kubernetes import client
from kubernetes.stream import portforward

from overtune.cluster.inside import PATIENCE_SECONDS
from overtune.cluster.kube import NoClusterError, NotFoundError, api_client, core, fetch
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store

SETTINGS, SECRET = "overtune", "overtune-s3"


def cluster_settings(namespace: str) -> dict[str, str]:
    return dict(fetch(core().read_namespaced_config_map, SETTINGS, namespace).get("data", {}))


def cluster_credentials(namespace: str) -> dict[str, str]:
    encoded = fetch(core().read_namespaced_secret, SECRET, namespace).get("data", {})
    return {key: base64.b64decode(value).decode() for key, value in encoded.items()}


@contextmanager
def open_bucket(namespace: str, location: str | None) -> Iterator[Store]:
    """Open the bucket with the pods' endpoint and key, or with the user's own key if the pods have none."""
    settings: dict[str, str] = {}
    # Someone who has only Argo Server gives --store, and their own AWS variables.
    with suppress(NoClusterError, NotFoundError):
        settings |= cluster_settings(namespace)
        settings |= cluster_credentials(namespace)
    location = location or settings.get("OVERTUNE_STORE")
    if not location:
        raise OvertuneError(f"Cannot learn the store from the ConfigMap {namespace}/{SETTINGS}. Give --store.")
    if not location.startswith("s3://"):
        raise OvertuneError(f"Pods cannot reach the folder {location}. The store must be s3://BUCKET/PREFIX.")
    with ExitStack() as stack:
        endpoint = urlsplit(settings.get("AWS_ENDPOINT_URL", ""))
        parts = (endpoint.hostname or "").split(".")
        if parts[2:3] == ["svc"]:
            port = stack.enter_context(_forwarded(parts[0], parts[1], endpoint.port or 80))
            settings["AWS_ENDPOINT_URL"] = f"{endpoint.scheme}://127.0.0.1:{port}"
        yield Store(location, PATIENCE_SECONDS, settings)


@contextmanager
def _forwarded(service: str, namespace: str, port: int) -> Iterator[int]:
    """Yield a loopback port that is forwarded to the service's pod, like `kubectl port-forward`."""
    labels = fetch(core().read_namespaced_service, service, namespace)["spec"]["selector"]
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    pods = fetch(core().list_namespaced_pod, namespace, label_selector=selector, field_selector="status.phase=Running")
    if not pods["items"]:
        raise OvertuneError(
            f"No pod serves {service}. See why with: kubectl -n {namespace} describe pods -l {selector}"
        )
    pod = pods["items"][0]["metadata"]["name"]

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            # Each connection needs its own client, because `portforward` alters the one that it is given.
            api = client.CoreV1Api(client.ApiClient(api_client().configuration))
            tunnel = portforward(api.connect_get_namespaced_pod_portforward, pod, namespace, ports=str(port))
            peers = {self.request: tunnel.socket(port), tunnel.socket(port): self.request}
            with suppress(OSError):
                while data := (source := select.select(list(peers), [], [])[0][0]).recv(1 << 16):
                    peers[source].sendall(data)
            tunnel.close()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
