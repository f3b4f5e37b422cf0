"""Connections to an S3 bucket, and the meaning of its errors."""

import os
import re
from collections.abc import Mapping
from datetime import timedelta

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnectionError
from obstore.auth.boto3 import Boto3CredentialProvider
from obstore.store import S3Store

from overtune_runner.core.errors import OvertuneError, UnavailableError, without_password

# A server that stays silent for this long has stalled, unless it is still receiving a large request.
SILENCE = timedelta(seconds=30)
LONGEST_REQUEST = timedelta(minutes=30)
# boto3 renews temporary credentials only in their last 15 minutes, so they are asked for more often than that.
CREDENTIAL_LIFE = timedelta(minutes=9)


class Bucket:
    """A bucket's address and credentials.

    They come from `variables`, which are named like the AWS_* ones, if those hold a key. Otherwise boto3 finds the
    credentials, as it does for other tools: in the environment, a profile, an SSO login or the machine's role.
    """

    def __init__(self, location: str, patience: float, variables: Mapping[str, str]) -> None:
        self._location, self._patience = location, patience
        key = variables.get("AWS_ACCESS_KEY_ID")
        try:
            session = boto3.Session(
                aws_access_key_id=key,
                aws_secret_access_key=variables.get("AWS_SECRET_ACCESS_KEY"),
                aws_session_token=variables.get("AWS_SESSION_TOKEN"),
                region_name=variables.get("AWS_REGION") or os.environ.get("AWS_REGION"),
            )
            if session.get_credentials() is None:
                raise OvertuneError(
                    f"There are no credentials for {location}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                    "or AWS_PROFILE."
                )
            self._credentials = Boto3CredentialProvider(session, ttl=CREDENTIAL_LIFE)
            self._credentials()
            # A given key goes only to the endpoint that came with it.
            config = Config(ignore_configured_endpoint_urls=bool(key))
            client = session.client("s3", endpoint_url=variables.get("AWS_ENDPOINT_URL"), config=config)
        except (BotoCoreError, ClientError, ValueError) as error:
            kind = UnavailableError if isinstance(error, NoConnectionError | HTTPClientError) else OvertuneError
            raise kind(f"Cannot open {location}: {without_password(str(error))}") from None
        self.endpoint = client.meta.endpoint_url

    def connect(self, for_upload: bool = False) -> S3Store:
        return S3Store.from_url(
            self._location,
            config={"endpoint": self.endpoint},
            credential_provider=self._credentials,
            client_options={
                "allow_http": self.endpoint.startswith("http://"),
                "timeout": LONGEST_REQUEST,
                "read_timeout": LONGEST_REQUEST if for_upload else SILENCE,
            },
            retry_config={
                "max_retries": 100,
                "retry_timeout": timedelta(seconds=self._patience),
                "backoff": {"base": 2, "init_backoff": timedelta(seconds=0.2), "max_backoff": timedelta(seconds=5)},
            },
        )


def from_s3_error(failure: str, error: Exception) -> OvertuneError:
    """Convert an error of obstore, marking it as temporary unless the server has refused the request."""
    # S3's error bodies echo the access key, so only their code is passed on.
    code = re.search(r"<Code>(\w+)</Code>", text := str(error))
    reason = code[1] if code else text.partition("\n")[0].partition("<")[0]
    if "redirect without LOCATION" in text:
        return OvertuneError(f"{failure}: the bucket is in another region. Set AWS_REGION to that one.")
    if reason in ("SignatureDoesNotMatch", "InvalidAccessKeyId"):
        reason += ". Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or your profile"
    elif "error sending request" in reason:
        reason = "the server does not answer. Check AWS_ENDPOINT_URL, your network and any port-forward"
    is_refused = re.search(r"status code: (400|401|403|404|405|501)", text) and reason != "RequestTimeout"
    return (OvertuneError if is_refused else UnavailableError)(f"{failure}: {without_password(reason)}")
