"""Signs requests to Prometheus, and keeps the secrets out of messages."""

from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests

from sizewright.base.errors import InputError, Reason
from sizewright.prom.connection import PromSettings
from sizewright.prom.failures import PromError

_SHORTEST_SECRET = 4


class Credentials(requests.auth.AuthBase):
    """Reads its files at every request, so a rotated secret needs no restart."""

    def __init__(self, settings: PromSettings) -> None:
        self._settings = settings
        try:
            address = urlsplit(settings.url.strip())
            valid = address.scheme in ("http", "https") and address.hostname and address.port != 0 and not address.query
        except ValueError:
            valid = False
        if not valid:
            raise _invalid("--prometheus-url must look like http://prometheus:9090 or https://host/prefix")
        # The address without a user and a password, which is safe to show.
        self.url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"
        self._username = settings.username or unquote(address.username or "")
        self._url_password = unquote(address.password or "")
        self._check(settings)
        self._aws = _aws_credentials() if settings.sigv4_region else None
        self._secrets = {self._url_password, *(word for value in settings.headers.values() for word in value.split())}

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        settings = self._settings
        if settings.bearer_token_file:
            request.headers["Authorization"] = f"Bearer {self._read(settings.bearer_token_file)}"
        elif self._username:
            password = self._read(settings.password_file) if settings.password_file else self._url_password
            encoded = b64encode(f"{self._username}:{password}".encode()).decode()
            self._secrets |= {encoded}
            request.headers["Authorization"] = f"Basic {encoded}"
        elif self._aws:
            self._sign(request, self._aws)
        return request

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets.copy(), key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[redacted]")
        return text

    def _check(self, settings: PromSettings) -> None:
        if sum(map(bool, (settings.bearer_token_file, self._username, settings.sigv4_region))) > 1:
            raise _invalid("choose one of a bearer token, basic auth and SigV4 for Prometheus")
        if settings.password_file and not self._username:
            raise _invalid("--prometheus-password-file needs --prometheus-username")
        if settings.key_file and not settings.cert_file:
            raise _invalid("--prometheus-key-file needs --prometheus-cert-file")
        files = (
            settings.bearer_token_file,
            settings.password_file,
            settings.ca_file,
            settings.cert_file,
            settings.key_file,
        )
        for path in files:
            if path and not path.is_file():
                raise _invalid(f"{path}, given in a --prometheus option, is not a file")

    def _read(self, path: Path) -> str:
        try:
            secret = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            raise PromError(Reason.PROMETHEUS_UNAUTHORIZED, f"cannot read {path}: {type(error).__name__}") from None
        if not secret or not secret.isprintable():
            raise PromError(Reason.PROMETHEUS_UNAUTHORIZED, f"{path} must hold one line of text")
        self._secrets |= {secret}
        return secret

    def _sign(self, request: requests.PreparedRequest, aws: Any) -> None:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        frozen = aws.get_frozen_credentials()
        self._secrets |= {frozen.secret_key, frozen.token or ""}
        signed = AWSRequest(method=request.method, url=request.url, data=request.body)
        SigV4Auth(frozen, "aps", self._settings.sigv4_region).add_auth(signed)
        request.headers.update(signed.headers.items())


def _aws_credentials() -> Any:
    try:
        import botocore.session
    except ImportError:
        raise _invalid("SigV4 needs the aws extra: pip install '.[aws]'") from None
    credentials = botocore.session.get_session().get_credentials()
    if credentials is None:
        raise _invalid("SigV4 is on, but no AWS credentials were found")
    return credentials


def _invalid(message: str) -> InputError:
    return InputError(Reason.INVALID_SETTING, message)
