"""A throwaway certificate authority, a serving certificate for 127.0.0.1, and the key that signs tokens."""

import base64
import ipaddress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import NameOID

AUTHORITY = "dovetail test authority"


class Certificates:
    def __init__(self, folder: Path) -> None:
        self.authority = folder / "ca.crt"
        self.serving = folder / "serving.crt"
        self.serving_key = folder / "serving.key"
        self.token_key = folder / "tokens.key"

        signer = ec.generate_private_key(ec.SECP256R1())
        _write_key(self.token_key)
        authority = (
            _certificate(AUTHORITY, signer, signer)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(x509.KeyUsage(True, False, False, False, False, True, True, False, False), critical=True)
        )
        serving = _certificate("loopback", _write_key(self.serving_key), signer).add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False
        )
        for path, certificate in ((self.authority, authority), (self.serving, serving)):
            path.write_bytes(certificate.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM))

    @property
    def authority_base64(self) -> str:
        return base64.b64encode(self.authority.read_bytes()).decode()


def _write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
    return key


def _certificate(
    subject: str, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(timezone.utc)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, AUTHORITY)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
