import json
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.worker.masking import Masker

small = st.text("abc", min_size=4, max_size=6)


@settings(derandomize=True, max_examples=500)
@given(st.lists(small, min_size=1, max_size=3), st.lists(st.text("abc", max_size=7)))
def test_where_chunks_end_makes_no_difference(secrets, chunks):
    masker = Masker()
    for secret in secrets:
        masker.add(secret)
    shown, held = b"", b""
    for chunk in chunks:
        ready, held = masker.stream(held + chunk.encode())
        shown += ready
    assert shown + masker.data(held) == masker.data("".join(chunks).encode())
    assert not any(secret.encode() in shown for secret in secrets)


def test_a_secret_is_known_in_its_escaped_forms():
    masker, secret = Masker(), "p@ss\\wörd/1"
    masker.add(secret)
    text = f"{secret} {secret!r} {json.dumps(secret)} {quote(secret, safe='')}"
    assert masker.text(text) == "*** '***' \"***\" ***"


def test_each_line_of_a_key_is_masked_alone():
    masker = Masker()
    masker.add("first-line\nsecond-line")
    assert masker.text("INFO second-line") == "INFO ***"
