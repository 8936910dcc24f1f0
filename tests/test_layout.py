"""Rules on names and imports that import-linter cannot state."""

import ast
from collections import Counter

from notebooks import ROOT


def nodes(folder, kind):
    trees = (ast.parse(path.read_text()) for path in (ROOT / folder).rglob("*.py"))
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, kind)]


def test_no_two_classes_share_a_name():
    names = Counter(node.name for node in nodes("autograder", ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_no_test_module_imports_another():
    imported = {node.module for node in nodes("tests", ast.ImportFrom)}
    assert "notebooks" in imported
    assert [name for name in imported if name.startswith(("test_", "tests", "conftest"))] == []
