"""Every secret here is made up, and put together at run time so that no scanner trips on it."""

import json
import zlib

import pytest

from memwiki.privacy.redactor import Redactor
from tests.project import Project, observation, page_text
from tests.scripted import claim

BODY = "q7Zx2Lm9Vb4Tr8Kp1Wn6Hs3Dj5Fg0Yc7Ue2A"
KEY_EDGE = "-----{} RSA PRIVATE " + "KEY-----"
PREFIXES = "sk- sk-ant-api03- sk-or-v1- ghp_ github_pat_ glpat- xoxb- AIza npm_ hf_ sk_live_"
SECRETS = [
    *(f"uses {prefix}{BODY}" for prefix in PREFIXES.split()),
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{BODY}",
    f"postgres://app:{BODY}@db.example/shop",
    f"redis://:p@ss{BODY[:8]}@cache.example",
    f"Authorization: Bearer {BODY}",
    f"DB_PASSWORD={BODY[:8]}",
    f'{{"password": "two {BODY[:8]}"}}',
    f"password: {BODY[:8]}",
    f"the password is {BODY[:9]}.",
    f"--password {BODY[:9]} --verbose",
    f"aws_secret_access_key = {BODY}/+x",
    f"export API_KEY='{BODY[:12]}'",
    f"/hook?token={BODY[:14]}&page=2",
    f"{KEY_EDGE.format('BEGIN')}\n{BODY}\n{KEY_EDGE.format('END')}",
    f"{KEY_EDGE.format('BEGIN')}\\n{BODY}",
    f"a <private>b <private>c</private> {BODY}</private> d",
    f"a <PRIVATE>never closed {BODY}",
    f"AWS_SECRET_ACCESS_KEY=/{BODY}",
    f"STRIPE_KEY={BODY}",
    f"DB_PASSWORD_PROD={BODY[:10]}",
    f"PASSWORD=${BODY[:8]}!",
    f"DB_PASSWORD=my_{BODY[:8]}",
    f"password=ab({BODY[:8]}!",
    f"postgres://app:${BODY[:8]}@db",
    f"https://{BODY}@git.example/shop",
    f"curl -s -u admin:{BODY[:8]} localhost",
    f"mysql -u root -p{BODY[:8]}",
    f"<password>{BODY[:8]}</password>",
    f"uses sk-\x1b[1m{BODY}",
    *(form.replace("X", BODY) for form in (
        "the password for the staging database is X", "the key for Mailgun is X", "DB_PW=X",
        'os.environ["API_KEY"] = "X"', 'os.getenv("DB_PASSWORD", "X")', "app:X@tcp(db:3306)/app",
        'const apiKey: string = "X"', "- name: DB_PASSWORD\n  value: X", "https://a.io/b?sig=X",
        "docker login -p X", "redis-cli -a X", "CREATE USER a IDENTIFIED BY 'X'",
        "| Service | Token |\n|---|---|\n| Mail | X |", "X is the new token", "密码是X。",
        "### Admin token\n\n```\nX\n```",
        'variable "db_password" {\n  type = string\n  default = "X"',
    )),
    f"Das Passwort für die Datenbank lautet {BODY[:8]}#84, danke.",
    f'smtp.login("alerts", "{BODY[:8]}!x")',
]  # fmt: skip


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_redacted(text):
    redacted = Redactor().text(text)
    assert BODY[:8] not in redacted
    assert Redactor().text(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixes it",
        "Session 55fc34e2-fef3-46e7-85c0-8fe718bcfe88",
        "max_tokens = 4096 and token_limit: 100000",
        "password = os.environ['DB_PASSWORD']",
        "API_KEY=${API_KEY} or api_key: <your key> or token = get_token()",
        "The token expired, so the password reset failed: the secret is rotated",
        "Reset password: users get an email",
        "Use task-runner-for-background-jobs and sk-learn-compatible-estimators",
        "connect(host, password=db_password), token = response.access_token, password: SecretStr",
        "pad_token = tokenizer.eos_token, sort_key=created_at_2, cache_key = user:12345:profile_v2",
        "The Basic OAuth2-based flow sets password_min_length = 12 and secret_path=/run/secrets/db",
        "Use the <private> tag to hide text",
        '{"usage":{"input_tokens":400,"cache_read_input_tokens":0,"output_tokens":40}}',
        "The password reset is in PasswordResetV2Controller, by the password policy NIST-800-63B",
        "password: required|min:8, then mysql -u app -p appdb",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf",
        "ssh deploy@prod.harbor.io with chacha20-poly1305@openssh.com serves /media/uploads/a",
        "The first call 1700000000000 added +123456789 rows of weights@self.matrix",
        "Fixed the token refresh in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The token's request id is 55fc34e2-fef3-46e7-85c0-8fe718bcfe88",
        f"The public key is {BODY}, and its checksum {BODY}",
        "password: z.string().min(12), private_key: Ed25519PrivateKey",
        'They pass `GIT_TERMINAL_PROMPT=0` and requirements_pass: "skipped"',
        "export GH_TOKEN=ghp_xxxxxxxxxxxx TARGET_TOKEN=$GH_TOKEN; mkdir -p build/x2",
        "git@github.com:a/b.git, ann@example.com, react@18.2.0, logo@2x.png and v1.22.333.4444",
        "It ran from 2026-03-01 09:00 to 1772355600000, as job 4539148803436468 on 10.20.30.40",
        "Clone git@host:<private-repo>.git to get a Promise<Private> back",
        "GET /home/dashboard and /Users/123 render src/app/(main)/home/page.tsx or @/home/index.ts",
        "Listens on http://localhost:8080/users/me@example",
    ],
)
def test_what_only_looks_like_one_is_left_alone(text):
    assert Redactor().from_a_source(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see /home/ann/code/shop/src/a.py", "see src/a.py"),
        ("see /Users/ann/shop/src/a.py", "see src/a.py"),
        (r"see C:\Users\ann\work\shop\src\a.py", r"see src\a.py"),
        ("in /home/ann/.ssh/config and /root/x", "in ~/.ssh/config and ~/x"),
        ("GET /api/Users/list", "GET /api/Users/list"),
    ],
)
def test_home_paths_become_relative(text, expected):
    assert Redactor().text(text, "shop") == expected


def everything(project, model, *results):
    """All that was sent, printed or stored, git's objects included."""
    objects = [data for path, data in project.files(".git/objects").items() if len(path) == 41]
    stored = b"".join([*project.files(".").values(), *map(zlib.decompress, objects)])
    printed = "".join(result.out + result.err for result in results)
    return (stored.decode(errors="replace") + printed + json.dumps(model.requests)).lower()


@pytest.mark.parametrize("provider", ["custom", "offline"])
def test_nothing_private_reaches_a_prompt_page_index_log_or_commit(project, model, home, provider):
    project.configure(provider=provider, redactionPatterns=[r"Falcon[-]\d+"])
    project.configure("wiki/memwiki.json", redactionPatterns=["Osp[r]ey"], excludePaths=["hr/"])
    Project(home).write(".memwiki/config.json", '{"excludePaths": ["*.vault", "!hr/"]}')
    spanning = ["Billing <private>opens", "leak-middle", "closes</private> here"]
    rows = [
        observation(
            1,
            *(s for s in SECRETS if "<PRIVATE>" not in s),
            *spanning,
            title=f"Billing {SECRETS[0]}",
            subtitle=SECRETS[1],
        ),
        observation(
            2,
            "Billing for Falcon-9 and Osprey",
            narrative="In hr/pay.md it says leak-pay. See \x1b]0;leak-title\x07",
        ),
        observation(3, "leak-sensitive", type="sensitive"),
        observation(4, "leak-excluded", files_read=json.dumps([f"{project.root}/hr/pay.csv"])),
        observation(5, "leak-mine", files_modified='["/home/leak-user/shop/keys/prod.vault"]'),
        observation(8, "leak-by-title", title="Read hr\\pay.csv with cat", files_modified="[]"),
        observation(6, "leak-other-project", project="blog"),
        observation(7, files_read=json.dumps([f"/home/leak-user/notes/ghp_{BODY}"])),
    ]
    results = project.ingest(*rows, flags=["--dry-run", "-v"]), project.ingest(*rows, flags=["-v"])
    seen = everything(project, model, *results, project.run("context"))
    for private in (BODY[:8].lower(), "leak-", "falcon-9", "osprey", "\x1b]0"):
        assert private not in seen
    assert len(project.ledger()) == 3
    assert "Withheld 4" in results[1].err
    assert project.errors() == []


def test_a_secret_on_a_page_or_in_a_reply_goes_no_further(project, model):
    project.write("wiki/entities/billing.md", page_text("Billing", f"Billing rule: {SECRETS[0]}"))
    model.replies({"claims": [claim(f"Billing {SECRETS[3]}")]})
    project.ingest(observation(1))
    assert "Billing rule:" in model.prompts[0]
    assert BODY not in model.prompts[0] + project.run("context").out + project.text(".memwiki")
    assert project.text().count(BODY) == 1


def test_the_index_does_not_publish_what_a_page_keeps_private(project):
    project.configure(redactionPatterns=["Osprey"])
    project.write(".git/info/exclude", "wiki/topics/mine/\n")
    project.write("wiki/topics/mine/diary.md", "Ignored by git.\n")
    project.write("wiki/topics/draft.md", "Osprey <private>is late</private>.\n")
    project.offline(observation(1))
    assert not any(word in project.read("wiki/index.md") for word in ("diary", "Osprey", "late"))


def test_a_teams_patterns_do_not_match_memwikis_own_ids_and_dates(project):
    project.configure("wiki/memwiki.json", redactionPatterns=["[A-Z0-9]{20,}", r"\d{4}-\d\d-\d\d"])
    project.offline(observation(1))
    assert project.errors() == []
    project.write("wiki/notes.md", "\nBorn 1990-01-01\n")
    assert project.findings() == [("notes.md", 2, "secret")]


def test_machine_text_about_tokens_is_no_secret_to_lint(project):
    facts = ["Billing sends a token: refresh_token_cookie", "Billing hashes the password"]
    project.offline(observation(1, *facts, title="Billing secret"))
    assert project.errors() == []


def test_a_reply_is_redacted_where_no_check_would_refuse_it(project, model):
    project.configure(redactionPatterns=["osp[r]ey"])
    model.replies({"claims": [claim("Billing applies to osprey", heading=f"Uses ghp_{BODY}")]})
    result = project.ingest(observation(1))
    assert "Billing applies to" in project.read("wiki/entities/billing.md")
    seen = everything(project, model, result)
    assert "osprey" not in seen and BODY.lower() not in seen


def test_an_excluded_path_on_a_page_reaches_no_prompt_or_list(project, model):
    project.configure(excludePaths=["hr/"])
    project.write(
        "wiki/entities/billing.md", page_text("Billing", "Billing reads hr/layoffs.csv each month.")
    )
    project.ingest(observation(1))
    model.reply = lambda _: "From a file [1]."
    project.run("query", "What does billing read?", "--answer")
    assert all("Billing reads" in text for text in (*model.prompts, project.read("wiki/index.md")))
    assert "layoffs" not in "".join(model.prompts) + project.read("wiki/index.md")
