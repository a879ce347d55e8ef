"""Falcon keys for python-tuf, through securesystemslib. Needs tuf and the falcongpu package.

Import this module in the repository's tools and in its clients. Both must have it, since "falcon" is not among
the key types of TUF's specification. Run as a program, it publishes a file in a new repository:

    python tuf_falcon.py KEY.key FILE REPOSITORY
"""

import shutil
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import falcongpu
from securesystemslib.exceptions import UnverifiedSignatureError, VerificationError
from securesystemslib.signer import (
    KEY_FOR_TYPE_AND_SCHEME,
    SIGNER_FOR_URI_SCHEME,
    Key,
    SecretsHandler,
    Signature,
    Signer,
)
from tuf.api.metadata import Metadata, Root, Snapshot, TargetFile, Targets, Timestamp


class FalconKey(Key):
    @classmethod
    def of(cls, key: falcongpu.PublicKey) -> "FalconKey":
        return cls(key.fingerprint, "falcon", key.algorithm, {"public": bytes(key).hex()})

    @classmethod
    def from_dict(cls, keyid: str, key_dict: dict[str, Any]) -> "FalconKey":
        keytype, scheme, keyval = cls._from_dict(key_dict)
        return cls(keyid, keytype, scheme, keyval, key_dict)

    def to_dict(self) -> dict[str, Any]:
        return self._to_dict()

    def verify_signature(self, signature: Signature, data: bytes) -> None:
        try:
            key = falcongpu.PublicKey(bytes.fromhex(self.keyval["public"]))
            if signature.keyid != self.keyid or key.algorithm != self.scheme:
                raise ValueError("the signature, the key and the scheme do not belong together")
            key.verify(data, bytes.fromhex(signature.signature))
        except falcongpu.InvalidSignature as error:
            raise UnverifiedSignatureError(f"the signature of key {self.keyid} is not valid") from error
        except Exception as error:
            raise VerificationError(f"cannot verify with key {self.keyid}") from error


class FalconSigner(Signer):
    """Signer.from_priv_key_uri("falcongpu:PATH", public_key, secrets_handler) gives one."""

    def __init__(self, key: falcongpu.SecretKey) -> None:
        self._key = key

    @property
    def public_key(self) -> FalconKey:
        return FalconKey.of(self._key.public_key)

    @classmethod
    def from_priv_key_uri(
        cls, priv_key_uri: str, public_key: Key, secrets_handler: SecretsHandler | None = None
    ) -> "FalconSigner":
        path = priv_key_uri.removeprefix("falcongpu:")
        try:
            signer = cls(falcongpu.SecretKey.load(path))
        except falcongpu.BadPassword:
            if secrets_handler is None:
                raise
            signer = cls(falcongpu.SecretKey.load(path, secrets_handler("passphrase")))
        if signer.public_key.keyid != public_key.keyid:
            raise ValueError(f"{path} does not belong to the public key {public_key.keyid}")
        return signer

    def sign(self, payload: bytes) -> Signature:
        return Signature(self._key.public_key.fingerprint, self._key.sign(payload).hex())


SIGNER_FOR_URI_SCHEME["falcongpu"] = FalconSigner
for algorithm in ("falcon-512", "falcon-1024"):
    KEY_FOR_TYPE_AND_SCHEME["falcon", algorithm] = FalconKey


def publish(signer: FalconSigner, file: Path, repository: Path) -> None:
    """One key has every role here. A real repository gives each role its own, and keeps the root's offline."""
    target = TargetFile.from_file(file.name, str(file))
    (repository / "metadata").mkdir(parents=True)
    (repository / "targets").mkdir()
    shutil.copy(file, repository / "targets")
    expires = datetime.now(timezone.utc) + timedelta(days=7)
    root, targets = Root(expires=expires, consistent_snapshot=False), Targets(expires=expires)
    targets.targets[file.name] = target
    roles: list[Any] = [root, targets, Snapshot(expires=expires), Timestamp(expires=expires)]
    for role in roles:
        root.add_key(signer.public_key, role.type)
    for role in roles:
        metadata = Metadata(role)
        metadata.sign(signer)
        metadata.to_file(str(repository / f"metadata/{role.type}.json"))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    publish(FalconSigner(falcongpu.SecretKey.load(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3]))
