"""The roles' policies, against the requests that real commands send to S3."""

import json
import os
import shutil
import uuid
from fnmatch import fnmatchcase
from string import Template
from typing import NamedTuple

import numpy as np
import pytest
from botocore.client import BaseClient

from uiscope.api import Index
from uiscope.index.commit import SetChange
from uiscope.index.maintenance.history import remove
from uiscope.pipelines.releases import note_due, refresh_reports

CREATE_ONLY = {"Null": {"s3:if-none-match": "false"}}
TERRAFORM = {"CHECKPOINT_DISABLE": "1"}  # Or it asks for its latest version.
on_moto = pytest.mark.parametrize("s3_prefix", ["moto"], indirect=True)


class Call(NamedTuple):
    action: str
    resource: str
    create_only: bool = False


@pytest.fixture(scope="module")
def policies(root):
    return {
        file.stem: json.loads(Template(file.read_text()).substitute(bucket="bucket"))["Statement"]
        for file in root.glob("infra/terraform/policies/*.json")
    }


def grants(policy, call):
    """The statements that allow `call`. This knows as much of IAM as the policies use."""
    assert all(rule["Effect"] == "Allow" and rule.get("Condition") in (None, CREATE_ONLY) for rule in policy)
    return {
        rule["Sid"]
        for rule in policy
        if rule["Action"] == call.action
        and any(fnmatchcase(call.resource, pattern) for pattern in rule["Resource"])
        and (call.create_only or "Condition" not in rule)
    }


def assert_exactly_enough(policy, calls):
    assert [call for call in calls if not grants(policy, call)] == []
    for rule in policy:
        others = [other for other in policy if other is not rule]
        assert not all(grants(others, call) for call in calls), f"Nothing needs {rule['Sid']}."


@pytest.fixture
def index(s3_prefix):
    return f"{s3_prefix.rpartition('/')[0]}/index-{uuid.uuid4().hex}"


@pytest.fixture
def calls(monkeypatch):
    seen, send = set(), BaseClient._make_api_call

    def record(client, operation, request):
        action = "s3:" + operation.replace("ListObjectsV2", "ListBucket")
        resource = f"bucket/{request['Key']}" if "Key" in request else "bucket"
        seen.add(Call(action, resource, "IfNoneMatch" in request))
        return send(client, operation, request)

    monkeypatch.setattr(BaseClient, "_make_api_call", record)
    return seen


def sets(*names):
    return {name: np.random.default_rng(list(name.encode())).normal(size=(4, 8)) for name in names}


@on_moto
def test_the_service_only_reads(policies, import_sets, index, calls):
    from uiscope.service.following import Follower

    import_sets(sets("a/ios/1"), index=index)
    calls.clear()
    Follower(index, prepare=lambda snapshot: None).check()
    assert_exactly_enough(policies["service"], calls)
    assert {rule["Action"] for rule in policies["service"]} == {"s3:ListBucket", "s3:GetObject"}


def write_reports(index):
    snapshot = Index.open(index).snapshot
    note_due(snapshot.store, [SetChange(entry.id, None, entry) for entry in snapshot.sets])
    assert len(refresh_reports(snapshot.store).pages) == len(snapshot.sets)


@on_moto
def test_the_indexer_commits_edits_and_reports(policies, import_sets, index, calls, cli):
    write_reports(import_sets(sets("a/ios/1", "a/ios/2"), index=index))
    for command, argument in (("remove", "a/ios/1"), ("lift", "a"), ("rollback", 1)):
        cli(command, index, argument)
    assert_exactly_enough(policies["indexer"], calls)


@on_moto
def test_gc_compacts_expires_and_deletes(policies, import_sets, index, calls, cli):
    write_reports(import_sets(sets("a/ios/1", "a/ios/2"), index=index))
    remove(index, "a/ios/1")  # As if the command had died before it came to the reports.
    calls.clear()
    assert cli("gc", index, "--keep-days", "0", "--grace-hours", "0")["deleted"]
    assert_exactly_enough(policies["gc"], calls)


@pytest.mark.parametrize(
    ("call", "roles"),
    [
        (Call("s3:GetObject", "bucket/catalogue/a/1.png"), {"indexer"}),
        (Call("s3:PutObject", "bucket/catalogue/a/1.png", create_only=True), set()),
        (Call("s3:DeleteObject", "bucket/catalogue/a/1.png"), set()),
        (Call("s3:PutObject", "bucket/studies/a/report.html", create_only=True), {"indexer"}),
        (Call("s3:PutObject", "bucket/index/embeddings/a/b.parquet"), set()),
        (Call("s3:DeleteObject", "bucket/index/embeddings/a/b.parquet"), {"gc"}),
        (Call("s3:PutObject", "bucket/index/manifests/1.json"), {"gc"}),
        (Call("s3:DeleteObject", "bucket/index/manifests/1.json"), set()),
        (Call("s3:DeleteObject", "bucket/index/projections/a"), set()),
        (Call("s3:DeleteObject", "bucket/index/runs/1.json"), set()),
    ],
    ids=str,
)
def test_who_may(policies, call, roles):
    assert {role for role, policy in policies.items() if grants(policy, call)} == roles


def test_terraform_is_formatted(tool):
    assert tool("terraform", "fmt", "-check", "-recursive", "infra/terraform", **TERRAFORM).strip() == ""


@pytest.mark.cluster
def test_terraform_applies_against_a_mock_of_aws(root, tool, tmp_path):
    if not (plugins := os.environ.get("UISCOPE_TEST_TERRAFORM_PLUGINS")):
        pytest.skip("needs Terraform's AWS provider: set UISCOPE_TEST_TERRAFORM_PLUGINS to a plugin folder")
    copy = shutil.copytree(root / "infra/terraform", tmp_path / "module", ignore=shutil.ignore_patterns(".*"))
    tool("terraform", "init", f"-plugin-dir={plugins}", cwd=copy, **TERRAFORM)
    assert "3 passed" in tool("terraform", "test", "-no-color", cwd=copy, **TERRAFORM)
