"""Throwaway keys and certificates, made with openssl."""

import secrets
import subprocess
from dataclasses import dataclass
from pathlib import Path

from localcluster.process import LOOPBACK

# Where pods find the API server.
API_SERVICE_ADDRESS = "10.96.0.1"

_AUTHORITY = "basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign\nsubjectKeyIdentifier=hash\n"
_LEAF = (
    f"subjectAltName=IP:{LOOPBACK},IP:{API_SERVICE_ADDRESS}\n"
    "extendedKeyUsage=serverAuth,clientAuth\nauthorityKeyIdentifier=keyid\n"
)


@dataclass(frozen=True)
class KeyPair:
    cert: Path
    key: Path


def private_key(path: Path) -> Path:
    _openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", path)
    return path


def issue(directory: Path, name: str, authority: KeyPair | None = None) -> KeyPair:
    """A loopback certificate for a server or a client; without an authority, a new authority."""
    pair = KeyPair(directory / f"{name}.crt", private_key(directory / f"{name}.key"))
    request, extensions = directory / f"{name}.csr", directory / f"{name}.ext"
    extensions.write_text(_LEAF if authority else _AUTHORITY)
    _openssl("req", "-new", "-key", pair.key, "-subj", f"/CN={name}", "-out", request)
    signer = ("-CA", authority.cert, "-CAkey", authority.key) if authority else ("-signkey", pair.key)
    terms = ("-sha256", "-days", "30", "-set_serial", str(secrets.randbits(63)), "-extfile", extensions)
    _openssl("x509", "-req", "-in", request, *signer, *terms, "-out", pair.cert)
    return pair


def _openssl(*args: str | Path) -> None:
    subprocess.run(["openssl", *args], check=True, capture_output=True)
