"""Spell alike what Python runs alike, so that a commit's modernising edits draw no suspicion."""

import ast
import copy
from string import Formatter


def plainly(node: ast.stmt) -> ast.stmt:
    plain: ast.stmt = _Plain().visit(copy.deepcopy(node))
    return plain


class _Plain(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        match node := super().generic_visit(node):
            case ast.AnnAssign(target, _, ast.expr() as value):
                return ast.copy_location(ast.Assign([target], value), node)
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
            case ast.ClassDef(bases=[ast.Name("object")]):
                node.bases = []
            case ast.Constant():
                node.kind = None
            case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), arguments, []):
                return _f_string(template, arguments) or node
        return node


def _f_string(template: str, arguments: list[ast.expr]) -> ast.JoinedStr | None:
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return None
    fields = [(name, spec) for _, name, spec, _ in parts if name is not None]
    if fields != [("", "")] * len(arguments) or any(isinstance(a, ast.Starred) for a in arguments):
        return None
    values: list[ast.expr] = []
    left = iter(arguments)
    for text, name, _, conversion in parts:
        values += [ast.Constant(text)] if text else []
        if name is not None:
            values.append(ast.FormattedValue(next(left), ord(conversion) if conversion else -1))
    return ast.JoinedStr(values)
