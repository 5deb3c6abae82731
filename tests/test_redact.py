import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.redact import MASK, redact, redact_fields, suggests_a_secret
from redproof.text import cut, one_line

RANDOM = "q7Lm2Xv9" + "Tb4Rk8Zw" + "1Nc6Yh3J" + "d5Gs0PfA" + "e8Uo"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINES = [RANDOM + "+/" + RANDOM[:26], RANDOM[::-1] + RANDOM[:28], "Zq9x7w=="]

TOKENS = [
    *(prefix + RANDOM for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "npm_", "hf_")),
    *(prefix + RANDOM for prefix in ("xoxb-", "sk-", "sk-ant-", "sk_live_", "AIza", "pypi-Ag")),
    "AKIA" + RANDOM[:16].upper(),
    "eyJ" + RANDOM + ".eyJ" + RANDOM + "." + RANDOM,
]
PASSWORD_PLACES = [
    "postgres://app:{}@db.example.invalid:5432/main",
    "redis://:{}@cache",
    "PASSWORD={}",
    "export DB_PASSWORD='{}'",
    "  PGPASSWORD: {}",
    "  password: {}",
    "connecting with password={} to db",
    'password = "{}"',
    'password: str = "{}"',
    '{{"password": "{}", "user": "app"}}',
    '{{\\"client_secret\\":\\"{}\\"}}',
    "{{'api_key': '{}'}}",
    'os.environ["API_KEY"] = "{}"',
    ":password => '{}'",
    "deploy --password {} --verbose",
    "deploy --token={}",
    "['deploy', '--password', '{}']",
    "mvn -Dsonar.password={} verify",
    "Server=db;Password={};Database=main",
    "curl -sS -u app:{} localhost",
    "docker login -u app -p {}",
    "mysql -u root -p{} main",
    "<password>{}</password>",
    "GITHUB_TOKEN={}",
]
TOKEN_PLACES = [
    "Authorization: Bearer {}",
    "> authorization: Basic {}",
    "{{'Authorization': 'token {}'}}",
    "Authorization: {}",
    "X-Api-Key: {}",
    "PRIVATE-TOKEN: {}",
    "Set-Cookie: session={}",
    "token = '{}'",
    "token: {}",
    "aws_secret_access_key = {}",
    "//registry.example.invalid/:_authToken={}",
    "https://{}@git.example.invalid/a.git",
    "https://example.invalid/a?page=2&access_token={}&b=1",
    "https://example.invalid/a?sv=1&sig={}",
    "STRIPE_KEY={}",
]
ORDINARY = [
    "token = lexer.next()",
    "token = tokens[0]",
    "self.token = self.peek2()",
    "token = utf8_token",
    'token = "identifier"',
    'EOF_TOKEN = "eof"',
    "MAX_TOKENS=100000",
    "password = request.form['password']",
    'password = os.environ["DB_PASSWORD"]',
    "password = user.password",
    "password = getpass('Password: ')",
    "password = hash256(raw)",
    "connect(user=user, password=password)",
    "connect(password=pw, port=1)",
    "def login(password: str, token: Token | None = None):",
    "    password: str",
    "    secret: SecretStr",
    "pub token: Option<Token>,",
    "let token = Token::Ident;",
    "if password == other:",
    "SyntaxError: Unexpected token: '}'",
    "Unexpected token: punc",
    "error: invalid password: expected 8 characters",
    "FATAL: password authentication failed for user",
    "Missing Authorization: Bearer token",
    "the --password option is required",
    "usage: deploy [--token TOKEN]",
    "docker login --password-stdin",
    "FAILED tests/test_token.py::test_secret - AssertionError",
    "tests/test_a.py::test_login[password=hunter2] PASSED",
    "test auth::token::parses_v2 ... FAILED",
    "--- FAIL: TestPassword (0.00s)",
    "--- PASS: TestParse2Things (0.00s)",
    "test_password: FAILED",
    "src/token.py:12: error",
    "commit 3f2a9c81d4e5b6a7980c1d2e3f4a5b6c7d8e9f01",
    "CACHE_KEY=3f2a9c81d4e5b6a7980c1d2e3f4a5b6c7d8e9f01",
    '"cause_key": "v1:3f2a9c81d4e5b6a7"',
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "TOKEN=$GITHUB_TOKEN",
    "TOKEN=$(cat file)",
    "  token: ***",
    "  id-token: write",
    "  persist-credentials: true",
    "PWD=/srv/app",
    "ssh://git@example.invalid:22/a.git",
    "https://example.invalid:443/@scope/name",
    "https://user:${TOKEN}@example.invalid",
    "task-runner-with-a-very-long-name-0123456789",
    f'if text.startswith("{BEGIN}"):\n    return parse(text)\nfooter = "{END}"',
]


@pytest.mark.parametrize("token", TOKENS)
def test_a_token_is_known_by_its_shape(token):
    assert redact(f"using {token}.") == f"using {MASK}."
    assert redact(f"\x1b[31m{token}") == f"\x1b[31m{MASK}"


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_password_is_known_by_its_place(place):
    for password in ("hunter" + "22", "swordfish", "s3cr3t!" + "Pa55", RANDOM):
        assert redact(place.format(password)) == place.format(MASK)
    assert redact(place.format(MASK)) == place.format(MASK)


@pytest.mark.parametrize("place", TOKEN_PLACES)
def test_a_random_value_is_known_by_its_place(place):
    for token in (RANDOM, "3f2a9c81d4e5" * 3):
        assert redact(place.format(token)) == place.format(MASK)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\n+", "\n2026-03-01T10:00:00Z ", " "])
def test_a_private_key_goes_and_its_lines_stay(joint):
    text = joint.join(["before", BEGIN, *KEY_LINES, END, "after"])
    cleaned = redact(text)
    assert not any(line[:6] in cleaned for line in KEY_LINES)
    assert cleaned.count("\n") == text.count("\n")
    assert cleaned.endswith(END + joint + "after")


def test_a_key_that_is_cut_off_goes_and_the_error_after_it_stays():
    text = "\n".join([BEGIN, *KEY_LINES[:2], "Error: bad key"])
    assert redact(text) == "\n".join([BEGIN, MASK, MASK, "Error: bad key"])


def test_a_password_in_a_url_may_hold_an_at_sign():
    assert redact("amqp://app:p@ss#1@broker/x") == f"amqp://app:{MASK}@broker/x"


def test_our_own_secrets_go_wherever_they_stand(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "plum/" + "tree-42")
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("BUILD_NAME", "apple-tree-42")
    text = "got plum/tree-42 and plum%2Ftree-42 from postgres in apple-tree-42"
    assert redact(text) == f"got {MASK} and {MASK} from postgres in apple-tree-42"


def test_what_a_test_runner_leaves_of_our_own_secret_goes_too(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", RANDOM)
    text = f"assert '/{RANDOM[:12]}...{RANDOM[-13:]}?page=2' == '{RANDOM[:6]}-x...'"
    assert redact(text) == f"assert '/{MASK}...{MASK}?page=2' == '{RANDOM[:6]}-x...'"


@pytest.mark.parametrize("shorten", [one_line, cut])
def test_a_secret_is_masked_before_it_is_cut(shorten):
    assert RANDOM[:8] not in shorten(f"see ghp_{RANDOM}", 20)


def test_a_name_may_suggest_a_secret():
    secret = [
        "passphrase",
        "signing_key",
        "apiKey",
        "db_pass",
        "pin",
        "SHOPKEY",
        "SENTRY_DSN",
        "password_again",
    ]
    plain = ["key", "author", "passed", "mapping", "design", "sort_key", "TZ", "SHOP_REGION"]
    assert list(filter(suggests_a_secret, secret + plain)) == secret


def test_fields_are_redacted_at_any_depth_and_by_name():
    record = {"a": [{"password": "tulip", "note": TOKENS[0]}], "token": "comma", "n": 1}
    assert redact_fields(record) == {
        "a": [{"password": MASK, "note": MASK}],
        "token": "comma",
        "n": 1,
    }


PIECES = [BEGIN, END, RANDOM, "password", "token", "://", "@", "curl -u ", *"=:\"' \n\\-(["]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_no_line_is_added_or_lost(text):
    assert redact(text).count("\n") == text.count("\n")
