"""Keys, and the raw signatures that they make and check."""

import functools
import operator
from array import array
from collections.abc import Callable, Iterable
from ctypes import Array, c_size_t, create_string_buffer
from typing import Any

from ._batches import Items, Signatures, Verdicts, list_of
from ._buffers import Buffer, address_of, flat_bytes
from ._engine import Backend, engine_for
from ._errors import InvalidSignature
from ._library import (
    SIGNATURE_ROOM,
    AnyPath,
    Handle,
    KeyInfo,
    Owner,
    Status,
    c_path,
    c_text,
    check,
    last_backend,
    last_error,
    library,
)

Password = str | bytes | None


def _c_password(password: Password) -> bytes | None:
    return None if password is None else c_text(password)


def _exported(export: Any, key: Owner) -> bytes:
    room, size = create_string_buffer(4096), c_size_t()
    check(export(key._handle, room, len(room), size))
    return room.raw[: size.value]


def _load_all(load: Callable[..., int]) -> list[Handle]:
    handles, count = (Handle * 1)(), c_size_t()
    while (status := load(handles, len(handles), count)) == Status.TOO_SMALL:
        handles = (Handle * count.value)()
    check(status)
    return handles[: count.value]


class PublicKey(Owner):
    """A Falcon public key. `bytes(key)` gives its raw form, and keys with the same bytes are equal."""

    def __init__(self, raw: Buffer) -> None:
        """Takes the raw key (897 or 1,793 bytes) or the bytes of a PEM or DER file. Raises InvalidKey."""
        address, size, _alive = flat_bytes(raw)
        handle = Handle()
        check(library.falcongpu_public_key_import(address, size, handle))
        self._own(handle, library.falcongpu_public_key_close)

    @classmethod
    def _of(cls, handle: Handle) -> "PublicKey":
        key = cls.__new__(cls)
        key._own(handle, library.falcongpu_public_key_close)
        return key

    @classmethod
    def load(cls, path: AnyPath) -> "PublicKey":
        """Reads a file that holds one key, such as NAME.pub."""
        handle = Handle()
        check(library.falcongpu_public_key_load(c_path(path), handle))
        return cls._of(handle)

    @classmethod
    def load_many(cls, path: AnyPath) -> list["PublicKey"]:
        """Reads every public key in a file or a folder."""
        load = functools.partial(library.falcongpu_public_key_load_many, c_path(path))
        return [cls._of(handle) for handle in _load_all(load)]

    def save(self, path: AnyPath) -> None:
        """Writes it as PEM. Raises FileExistsError rather than overwrite anything."""
        check(library.falcongpu_public_key_save(self._handle, c_path(path)))

    @functools.cached_property
    def _info(self) -> KeyInfo:
        info = KeyInfo()
        check(library.falcongpu_public_key_describe(self._handle, info))
        return info

    @property
    def algorithm(self) -> str:
        """One of "falcon-512", "falcon-1024" and "ed25519"."""
        return str(self._info.algorithm.decode())

    @property
    def fingerprint(self) -> str:
        """SHA-256 of the raw key in hex, as reports and the command show it."""
        return bytes(self._info.fingerprint).hex()

    def verify(self, message: Buffer, signature: Buffer) -> None:
        """Returns None if the raw signature is valid, and otherwise raises InvalidSignature."""
        text, signed = flat_bytes(message), flat_bytes(signature)
        status = library.falcongpu_verify(self._handle, text[0], text[1], signed[0], signed[1])
        if status == Status.REJECTED:
            raise InvalidSignature(last_error())
        check(status)

    def verify_many(self, messages: Items, signatures: Items | Signatures, backend: Backend = "auto") -> Verdicts:
        """Checks each signature against its message. Each list is a sequence of bytes, or a 2-D buffer."""
        return _verify_many([self], messages, signatures, backend, None)

    def __bytes__(self) -> bytes:
        return _exported(library.falcongpu_public_key_export, self)

    def __eq__(self, other: object) -> bool:
        return self.fingerprint == other.fingerprint if isinstance(other, PublicKey) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[Any, ...]:
        return PublicKey, (bytes(self),)

    def __repr__(self) -> str:
        return f"<PublicKey {self.algorithm} {self.fingerprint}>" if not self.closed else "<closed PublicKey>"


class SecretKey(Owner):
    """A Falcon secret key. It stays inside the library, which wipes it when it is closed or collected."""

    _public_key: PublicKey | None = None

    def __init__(self, raw: Buffer, password: Password = None) -> None:
        """Takes the raw key (1,281 or 2,305 bytes) or the bytes of a PEM or DER file. Raises InvalidKey."""
        address, size, _alive = flat_bytes(raw)
        handle = Handle()
        check(library.falcongpu_secret_key_import(address, size, _c_password(password), handle))
        self._own(handle, library.falcongpu_secret_key_close)

    @classmethod
    def _of(cls, handle: Handle) -> "SecretKey":
        key = cls.__new__(cls)
        key._own(handle, library.falcongpu_secret_key_close)
        return key

    @classmethod
    def generate(cls, algorithm: str = "falcon-512") -> "SecretKey":
        """Makes a key for "falcon-512" or "falcon-1024", or for "ed25519", which signs only files, beside Falcon."""
        handle = Handle()
        check(library.falcongpu_secret_key_generate(c_text(algorithm), handle))
        return cls._of(handle)

    @classmethod
    def generate_many(cls, n: int, algorithm: str = "falcon-512", backend: Backend = "auto") -> list["SecretKey"]:
        """Makes `n` keys, on all threads or a GPU."""
        engine, handles = engine_for(backend), (Handle * operator.index(n))()
        check(library.falcongpu_secret_key_generate_many(engine._handle, c_text(algorithm), handles, len(handles)))
        return [cls._of(handle) for handle in handles]

    @classmethod
    def load(cls, path: AnyPath, password: Password = None) -> "SecretKey":
        """Reads a file that holds one key, such as NAME.key. Raises InvalidKey or BadPassword."""
        handle = Handle()
        check(library.falcongpu_secret_key_load(c_path(path), _c_password(password), handle))
        return cls._of(handle)

    @classmethod
    def load_many(cls, path: AnyPath, password: Password = None) -> list["SecretKey"]:
        """Reads every secret key in a file or a folder."""
        load = functools.partial(library.falcongpu_secret_key_load_many, c_path(path), _c_password(password))
        return [cls._of(handle) for handle in _load_all(load)]

    def save(self, path: AnyPath, password: Password = None) -> None:
        """Writes it as PEM with mode 0600, encrypted if there is a password. It never overwrites anything."""
        check(library.falcongpu_secret_key_save(self._handle, c_path(path), _c_password(password)))

    def export(self) -> bytes:
        """The raw secret key, for another Falcon library. Python cannot wipe this copy."""
        return _exported(library.falcongpu_secret_key_export, self)

    @property
    def public_key(self) -> PublicKey:
        """The key that verifies this one's signatures."""
        if self._public_key is None or self._public_key.closed:
            handle = Handle()
            check(library.falcongpu_secret_key_public(self._handle, handle))
            self._public_key = PublicKey._of(handle)
        return self._public_key

    def sign(self, message: Buffer) -> bytes:
        """A raw signature, made on this thread. Raises ValueError if the message starts with b"falcongpu/"."""
        address, length, _alive = flat_bytes(message)
        room, size = create_string_buffer(SIGNATURE_ROOM), c_size_t()
        check(library.falcongpu_sign(self._handle, address, length, room, SIGNATURE_ROOM, size))
        return room.raw[: size.value]

    def sign_many(self, messages: Items, backend: Backend = "auto") -> Signatures:
        """Signs a sequence of bytes, or each row of a 2-D buffer such as a NumPy array, which is not copied."""
        return _sign_many([self], messages, backend, None)

    def __repr__(self) -> str:
        return f"<SecretKey of {self.public_key!r}>" if not self.closed else "<closed SecretKey>"


def handles_of(keys: list[Any], kind: type[Owner]) -> "Array[Handle]":
    if strangers := [found.__name__ for found in set(map(type, keys)) if not issubclass(found, kind)]:
        raise TypeError(f"expected a {kind.__name__}, not {strangers[0]}")
    return (Handle * len(keys)).from_buffer(array("Q", [key._handle.id for key in keys]))


def _require_a_key_each(keys: int | None, messages: int) -> None:
    if keys not in (None, messages):
        raise ValueError(f"the numbers of keys ({keys}) and messages ({messages}) differ")


def _sign_many(keys: list[SecretKey], messages: Items, backend: Backend, key_count: int | None) -> Signatures:
    engine, handles, (texts, _alive) = engine_for(backend), handles_of(keys, SecretKey), list_of(messages)
    _require_a_key_each(key_count, texts.count)
    made = Signatures(texts.count, max((key.public_key._info.signature_size for key in set(keys)), default=0))
    if keys:
        rows, sizes = address_of(made._rows), address_of(made._sizes)
        check(
            library.falcongpu_sign_many(engine._handle, handles, len(keys), texts, rows, made._stride, sizes, len(made))
        )
        made.backend = last_backend()
    return made


def _verify_many(
    keys: list[PublicKey], messages: Items, signatures: Items | Signatures, backend: Backend, key_count: int | None
) -> Verdicts:
    engine, handles = engine_for(backend), handles_of(keys, PublicKey)
    texts, signed = list_of(messages), list_of(signatures)
    _require_a_key_each(key_count, texts[0].count)
    valid = bytearray(texts[0].count)
    if not keys and signed[0].count == 0:
        return Verdicts(valid, "")
    place = address_of(memoryview(valid))
    status = library.falcongpu_verify_many(engine._handle, handles, len(keys), texts[0], signed[0], place, len(valid))
    if status != Status.REJECTED:
        check(status)
    return Verdicts(valid, last_backend())


def sign_many(keys: Iterable[SecretKey], messages: Items, backend: Backend = "auto") -> Signatures:
    """As SecretKey.sign_many, with a key for each message."""
    listed = list(keys)
    return _sign_many(listed, messages, backend, len(listed))


def verify_many(
    keys: Iterable[PublicKey], messages: Items, signatures: Items | Signatures, backend: Backend = "auto"
) -> Verdicts:
    """As PublicKey.verify_many, with a key for each message."""
    listed = list(keys)
    return _verify_many(listed, messages, signatures, backend, len(listed))
