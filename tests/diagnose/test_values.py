from redproof.diagnose.causes.code.values import compare
from redproof.redact import MASK


def shown(place, red, green):
    return {value.name: value.red for value in compare(place, [red], [green])}


def test_a_secret_is_hidden_by_its_name_and_in_what_is_built_from_it():
    red = {"passphrase": "'quietotter'", "token_count": "3", "(result)": "'quietotter!'"}
    values = shown("sign", red, {**red, "(result)": "'?'"})
    assert values == {"passphrase": MASK, "token_count": "3", "(result)": f"'{MASK}!'"}
    assert shown("Vault.password", {"(result)": "'a'"}, {}) == {"(result)": MASK}


def test_a_long_value_is_masked_before_it_is_shortened(monkeypatch):
    key = "87428fc522803d31" * 4
    monkeypatch.setenv("SHOP_API_KEY", key)
    url = shown("link", {"url": f"'{'/path' * 30}/{key}?page=2'"}, {})["url"]
    assert url.endswith(f"/{MASK}?page=2'")
    assert len(url) < 110
