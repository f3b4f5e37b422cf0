"""The connection to Kubernetes, and its errors in plain words."""

import json
import ssl
from collections.abc import Callable
from functools import cache
from typing import Any

from kubernetes import client, config
from urllib3.exceptions import HTTPError
from urllib3.util import create_urllib3_context

from overtune_runner.core.errors import OvertuneError, UnavailableError

TIMEOUT_SECONDS = 20
Resource = dict[str, Any]


class NotFoundError(OvertuneError):
    pass


class ForbiddenError(OvertuneError):
    pass


class NoClusterError(OvertuneError):
    pass


@cache
def api_client() -> client.ApiClient:
    settings = client.Configuration()
    try:
        config.load_kube_config(client_configuration=settings)
    except config.ConfigException:
        try:
            config.load_incluster_config(client_configuration=settings)
        except config.ConfigException:
            raise NoClusterError("No cluster is configured. Set KUBECONFIG, as for kubectl.") from None
    settings.retries = 1
    connection = client.ApiClient(settings)
    if settings.verify_ssl:
        # The chain and the host name are verified, as by kubectl. Python would also refuse an authority whose
        # certificate lacks an extension, which many clusters' own authorities do.
        context = create_urllib3_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not settings.ssl_ca_cert:
            context.load_default_certs()
        connection.rest_client.pool_manager.connection_pool_kw["ssl_context"] = context
    return connection


def core() -> client.CoreV1Api:
    return client.CoreV1Api(api_client())


def call(method: Callable[..., Any], *arguments: Any, **options: Any) -> bytes:
    """Call a method of the Kubernetes or Argo client, and return the response body."""
    try:
        response = method(*arguments, **options, _preload_content=False, _request_timeout=TIMEOUT_SECONDS)
        status, body = response.status, response.data
    except HTTPError as error:
        reason = type(getattr(error, "reason", None) or error).__name__
        raise UnavailableError(f"The cluster does not answer ({reason}). Check its address and your network.") from None
    except Exception as error:  # Each client has an ApiException class of its own.
        if not hasattr(error, "status"):
            raise
        status, body = error.status, getattr(error, "body", None) or getattr(error, "reason", "")
    if 200 <= status < 300:
        return bytes(body)
    text = body.decode(errors="replace") if isinstance(body, bytes) else str(body)
    message = json.loads(text).get("message", text) if text.startswith("{") else text.strip()[:200]
    raise {403: ForbiddenError, 404: NotFoundError}.get(status, OvertuneError)(
        f"The cluster answers {status}: {message}"
    )


def fetch(method: Callable[..., Any], *arguments: Any, **options: Any) -> Resource:
    resource: Resource = json.loads(call(method, *arguments, **options))
    return resource
