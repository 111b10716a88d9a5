"""Pickles that take their secrets with them, for what a deferred task leaves to other processes.

A worker masks what it has been told of. Whoever loads such a pickle tells it again, so the secret stays
masked after a restart. Only a secret that is in the pickle anyway is added.
"""

import pickle
from typing import Any

from cauce.model.runtime import current
from cauce.model.secrets import known_secrets


def dumps(value: Any) -> bytes:
    data = pickle.dumps(value)
    # A copy, since another thread may be adding one.
    secrets = [secret for secret in known_secrets.copy() if secret.encode(errors="surrogatepass") in data]
    return pickle.dumps((secrets, data))


def loads(carried: bytes) -> Any:
    secrets, data = pickle.loads(carried)
    for secret in secrets:
        current().add_secret(secret)
    return pickle.loads(data)
