"""OpenID Connect's code flow, with PKCE, state and nonce. Imported when someone first uses it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from cauce.model.problems import Refusal
from cauce.model.settings import Settings
from cauce.store.queries import digest

_SECONDS, _LEEWAY = 10, 60
_ALGORITHMS = [*(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA"]


@dataclass(frozen=True)
class Person:
    subject: str
    name: str
    role: str | None
    """None if no group of theirs has one."""


def begin(settings: Settings) -> tuple[str, dict[str, str]]:
    """Return where to send the browser, and what ``finish`` will need."""
    flow = {name: secrets.token_urlsafe(48) for name in ("state", "nonce", "code_verifier")}
    with _client(settings) as (client, provider):
        return client.create_authorization_url(provider["authorization_endpoint"], **flow)[0], flow


def finish(settings: Settings, flow: dict[str, str], code: str) -> Person:
    with _client(settings) as (client, provider):
        token = client.fetch_token(provider["token_endpoint"], code=code, code_verifier=flow["code_verifier"])
        signed = jwt.decode(
            token["id_token"], KeySet.import_key_set(_fetch(provider["jwks_uri"])), _ALGORITHMS
        )
        expected = {"iss": provider["issuer"], "aud": settings.oidc_client_id}
        claims = CodeIDToken(
            signed.claims,
            signed.header,
            {name: {"essential": True, "value": value} for name, value in expected.items()},
            {"nonce": flow["nonce"], "client_id": expected["aud"], "access_token": token["access_token"]},
        )
        claims.validate(leeway=_LEEWAY)
        if settings.oidc_groups_claim not in claims and "userinfo_endpoint" in provider:
            more = client.get(provider["userinfo_endpoint"]).json()
            if more["sub"] != claims["sub"]:
                raise ValueError("its user info is about someone else")
            claims = more | dict(claims)
    groups = claims.get(settings.oidc_groups_claim)
    groups = groups if isinstance(groups, list) else [groups]
    mapped = (entry.rpartition("=") for entry in settings.oidc_roles)
    return Person(
        digest(f"{claims['iss']} {claims['sub']}"),
        str(claims.get("preferred_username") or claims.get("email") or claims["sub"]),
        next((role for group, _, role in mapped if group in groups), None),
    )


@contextmanager
def _client(settings: Settings) -> Iterator[tuple[Any, dict[str, Any]]]:
    assert settings.oidc_issuer and settings.public_url
    issuer = settings.oidc_issuer.rstrip("/")
    try:
        provider = _fetch(f"{issuer}/.well-known/openid-configuration")
        if provider["issuer"].rstrip("/") != issuer:
            raise ValueError(f"it calls itself {provider['issuer']}, which is not oidc_issuer")
        with OAuth2Session(
            settings.oidc_client_id,
            settings.oidc_client_secret and settings.oidc_client_secret.reveal(),
            scope=" ".join(dict.fromkeys(("openid", *settings.oidc_scopes))),
            redirect_uri=f"{settings.public_url.rstrip('/')}/api/sign-in/oidc/callback",
            code_challenge_method="S256",
            default_timeout=_SECONDS,
        ) as client:
            yield client, provider
    except KeyError as error:
        raise Refusal(f"Signing in through {issuer} failed: its answer has no {error}.") from None
    except (requests.RequestException, AuthlibBaseError, JoseError, ValueError) as error:
        raise Refusal(f"Signing in through {issuer} failed: {error}") from None


def _fetch(url: str) -> Any:
    response = requests.get(url, timeout=_SECONDS)
    response.raise_for_status()
    return response.json()
