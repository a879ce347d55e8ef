"""Generated keys, checked against the specification by code that shares nothing with the generator."""

import json
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from support import FIXTURES, LIBRARIES, raw_key_pairs

Q = 12289
SQUARED_BOUND = 1.17**2 * Q
DEGREES = {"falcon-512": (512, 6), "falcon-1024": (1024, 5)}
GPU_KEYS = int(os.environ.get("FALCONGPU_TEST_KEYS", "10000"))
CPU_KEYS = 200


def fields(data, width, signed=True):
    values = np.unpackbits(np.frombuffer(data, np.uint8)).reshape(-1, width) @ (1 << np.arange(width - 1, -1, -1))
    return values - (values >> (width - 1) << width) if signed else values


def polynomials(algorithm, secret):
    n, bits = DEGREES[algorithm]
    f, g = fields(secret[1:-n], bits).reshape(2, n)
    return f, g, fields(secret[-n:], 8)


def multiply(a, b):
    """Exactly, modulo x^n + 1, as one product of big integers with 48 bits for each coefficient."""
    n, bias = len(a), 1 << 47

    def pack(values):
        digits = (values + bias).astype("<u8").view(np.uint8).reshape(-1, 8)[:, :6]
        return int.from_bytes(digits.tobytes(), "little")

    product = (pack(a) - pack(0 * a)) * (pack(b) - pack(0 * b)) + pack(np.zeros(2 * n, np.int64))
    digits = np.frombuffer(product.to_bytes(12 * n, "little"), np.uint8).reshape(-1, 6)
    values = digits.astype(np.int64) @ (1 << 8 * np.arange(6))
    return values[:n] - values[n:]


def faults_in(algorithm, pair):
    secret, public = pair
    f, g, big_f = polynomials(algorithm, secret)
    h = fields(public[1:], 14, signed=False)
    big_g = (multiply(h, big_f) + Q // 2) % Q - Q // 2
    twist = np.exp(1j * np.pi * np.arange(len(f)) / len(f))
    spectrum = abs(np.fft.fft(f * twist)) ** 2 + abs(np.fft.fft(g * twist)) ** 2
    library = LIBRARIES[algorithm]
    checks = {
        "NTRU equation": (multiply(f, big_g) - multiply(g, big_f)).tolist() == [Q] + [0] * (len(f) - 1),
        "h = g / f": not ((multiply(h, f) - g) % Q).any(),
        "F and G small": max(abs(big_f).max(), abs(big_g).max()) <= 127,
        "first norm": f @ f + g @ g <= SQUARED_BOUND,
        "second norm": Q**2 * np.mean(1 / spectrum) <= SQUARED_BOUND,
        "signs under pqcrypto": library.verify(public, b"m", library.sign(secret, b"m")),
    }
    return [name for name, holds in checks.items() if not holds]


def generate(tool, algorithm, count, name):
    tool.run("keygen", "-o", name, "-a", algorithm, "--count", str(count))
    return raw_key_pairs(tool.folder / f"{name}.key")


def coefficients(algorithm, secrets):
    return np.concatenate([part for secret in secrets for part in polynomials(algorithm, secret)[:2]])


def alike(first, second):
    """A chi-square test on 17 bins, which chance fails once in about 10^9 runs."""
    table = np.array([np.bincount(np.clip(sample, -8, 8) + 8, minlength=17) for sample in (first, second)])
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    return ((table - expected) ** 2 / expected).sum() < 76


def stored_secrets(algorithm, path):
    secrets = [bytes.fromhex(json.loads(line)["sk"]) for line in path.read_text().splitlines()]
    return [secret for secret in secrets if 1 << (secret[0] & 15) == DEGREES[algorithm][0]]


@pytest.mark.parametrize("algorithm", DEGREES)
def test_generated_keys_meet_the_specification(each, algorithm):
    count = GPU_KEYS if each.backend == "gpu" else CPU_KEYS
    pairs = generate(each, algorithm, count, "many")
    assert len({public for _, public in pairs}) == count
    with ProcessPoolExecutor() as pool:
        assert not any(pool.map(faults_in, [algorithm] * count, pairs, chunksize=50))
    sample = coefficients(algorithm, [secret for secret, _ in pairs])
    each.backend = "cpu"
    assert alike(
        sample, coefficients(algorithm, [secret for secret, _ in generate(each, algorithm, CPU_KEYS, "other")])
    )
    assert alike(sample, coefficients(algorithm, stored_secrets(algorithm, FIXTURES / "known-answers.jsonl")))
    if data := os.environ.get("FALCONGPU_TEST_DATA"):
        assert alike(
            sample,
            coefficients(
                algorithm,
                stored_secrets(algorithm, FIXTURES.parents[1] / data / f"vectors/kat-{DEGREES[algorithm][0]}.jsonl"),
            ),
        )


def test_these_checks_can_fail():
    [(secret, public)] = raw_key_pairs(FIXTURES / "keys/a.key")
    [(_, other_public)] = raw_key_pairs(FIXTURES / "keys/c.key")
    assert faults_in("falcon-512", (secret, public)) == []
    assert {"NTRU equation", "h = g / f", "signs under pqcrypto"} <= set(
        faults_in("falcon-512", (secret, other_public))
    )
    random = np.random.default_rng(1)
    assert not alike(*(np.rint(random.normal(0, width, 200_000)).astype(int) for width in (4.05, 4.2)))
