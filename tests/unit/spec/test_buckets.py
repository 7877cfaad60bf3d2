import pytest

from tests.unit.spec.samples import LOCAL, loaded, refusal

KEYS, PASSPHRASE = "access_key: {env: A}, secret_key: {env: B}", "passphrase: {env: P}"
SCHEDULED = f"{PASSPHRASE}, schedule: '0 * * * *'"

# Each has the keys of its errors, and a part of their message or fix.
MISTAKES = [
    ("store: {endpoint: 'https://s3.example.com'}", ["store.endpoint"], "Add url"),
    (f"backups: {{{KEYS}}}", ["backups.access_key", "backups.secret_key"], "Add url"),
    ("store: {url: 'gs://shop', region: eu}", ["store.region"], "for s3://"),
    ("store: {url: 's3://shop', account: shop, sas_token: {env: S}}", ["store.account", "store.sas_token"], "az://"),
    ("store: {url: 'az://shop', access_key: {env: A}}", ["store.access_key"], "s3:// and gs://"),
    ("store: {url: 's3://shop', access_key: {env: A}}", ["store.access_key"], "Add secret_key"),
    ("store: {url: 's3://shop', secret_key: {env: B}}", ["store.secret_key"], "Add access_key"),
    (f"store: {{url: 'gs://shop', {KEYS}}}", ["store.access_key", "store.secret_key"], "HMAC"),
    ("backups: {url: 's3://shop'}", ["backups.url"], "Add passphrase"),
    ("backups: {keep: 14}", ["backups.keep"], "Add schedule"),
    (f"backups: {{url: 'gs://shop', {SCHEDULED}}}", ["backups.url"], "Add access_key and secret_key"),
    (f"backups: {{url: 'gs://shop', {SCHEDULED}, access_key: {{env: A}}}}", ["backups.access_key"], "Add secret_key"),
    (f"backups: {{url: 'az://shop', {SCHEDULED}, account: shop}}", ["backups.url"], "Add sas_token"),
    # A value that is wrong is not also reported as missing.
    ("store: {url: 'ftp://shop', region: eu}", ["store.url"], "s3://"),
    ("store: {url: 's3://shop', access_key: {env: A}, secret_key: text}", ["store.secret_key"], "does not belong"),
    ("store: {passphrase: text}\nbackups: {url: 's3://shop'}", ["store.passphrase"], "does not belong"),
    ("backups: {schedul: '0 * * * *', keep: 3}", ["backups.schedul"], '"schedule"'),
]


@pytest.mark.parametrize(("text", "keys", "words"), MISTAKES)
def test_a_key_without_effect_is_refused_by_name(tmp_path, text, keys, words):
    problems = refusal(tmp_path, LOCAL + text).problems
    assert [problem.key for problem in problems] == keys
    assert all(words in f"{problem.message} {problem.fix}" for problem in problems)


@pytest.mark.parametrize(
    "text",
    [
        f"store: {{{PASSPHRASE}}}\nbackups: {{url: 'gs://shop'}}",
        f"store: {{url: 's3://shop/a', region: eu-west-1, endpoint: 'http://192.0.2.1:9000', {KEYS}}}",
        f"backups: {{{SCHEDULED}, keep: 3}}",
        f"backups: {{url: 's3://shop', {SCHEDULED}}}",
        f"backups: {{url: 'gs://shop', {SCHEDULED}, {KEYS}}}",
        f"backups: {{url: 'az://shop', {SCHEDULED}, account: shop, sas_token: {{env: S}}}}",
    ],
)
def test_settings_that_take_effect_are_accepted(tmp_path, text):
    loaded(tmp_path, LOCAL + text)
