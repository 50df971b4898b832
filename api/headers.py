"""What the public headers declare, as clang sees it: a line for each thing a program may use."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]

FUNCTIONS = ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl")
CLASSES = ("CXXRecordDecl", "ClassTemplateSpecializationDecl")
TEMPLATES = ("ClassTemplateDecl", "FunctionTemplateDecl", "VarTemplateDecl")


def parsed(folders: list[Path]) -> Iterator[Node]:
    command = ["clang++", "-std=c++20", "-fsyntax-only", *(f"-I{one}" for one in folders)]
    command += ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=faust", "-xc++", "-"]
    source = "#include <faust/faust.hpp>\n#include <faust/tuple.h>\n"
    done = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True)
    for start in re.finditer(r"^\{", done.stdout, re.MULTILINE):
        yield json.JSONDecoder().raw_decode(done.stdout, start.start())[0]


def inside(node: Node) -> list[Node]:
    return [one for one in node.get("inner", []) if one and not one.get("isImplicit")]


def type_of(node: Node) -> str:
    return re.sub(r"\bfaust::| noexcept$", "", node["type"]["qualType"])


def literal_in(node: Node) -> str:
    if node["kind"] in ("StringLiteral", "ConstantExpr"):
        return f" = {node['value']}"
    return next(filter(None, map(literal_in, inside(node))), "")


class Headers:
    def __init__(self) -> None:
        # Public classes show the members of their bases in `detail`.
        self.hidden_classes: dict[str, Node] = {}

    def members(self, node: Node, scope: str) -> Iterator[str]:
        for base in (base for base in node.get("bases", []) if base["access"] == "public"):
            name = re.sub(r"<.*|.*detail::", "", type_of(base))
            if "detail::" in type_of(base):
                yield from self.members(self.hidden_classes[name], scope)
            else:
                yield f"{scope} is a {type_of(base)}"
        is_public = node["tagUsed"] != "class"
        fields = 0
        for member in inside(node):
            if member["kind"] == "AccessSpecDecl":
                is_public = member["access"] == "public"
            elif is_public and member["kind"] == "FieldDecl":
                fields += 1
                yield f"{scope}::{member['name']}: field {fields}, {type_of(member)}"
            elif is_public:
                yield from self.declared(member, f"{scope}::")

    def note_hidden(self, node: Node) -> None:
        if node["kind"] == "CXXRecordDecl" and node.get("completeDefinition"):
            self.hidden_classes[node["name"]] = node
        elif node["kind"] in ("NamespaceDecl", "ClassTemplateDecl"):
            for one in inside(node):
                self.note_hidden(one)

    def declared(self, node: Node, scope: str) -> Iterator[str]:
        kind, name = node["kind"], scope + node.get("name", "")
        if node.get("name") == "detail":
            self.note_hidden(node)
        elif node.get("explicitlyDeleted") or "parentDeclContextId" in node:
            return
        elif name.endswith("::faust_fields"):  # what FAUST_FIELDS expands to
            return
        elif kind == "NamespaceDecl":
            for one in inside(node):
                yield from self.declared(one, f"{name}::")
        elif kind in TEMPLATES:
            pattern = next(one for one in inside(node) if "Parm" not in one["kind"])
            yield from self.declared(pattern, scope)
        elif kind in CLASSES and node.get("completeDefinition"):
            given = [type_of(one) for one in inside(node) if one["kind"] == "TemplateArgument"]
            name += f"<{', '.join(given)}>" if given else ""
            yield f"{name}: class"
            yield from self.members(node, name)
        elif kind == "EnumDecl":
            constants = [one for one in inside(node) if one["kind"] == "EnumConstantDecl"]
            for n, one in enumerate(constants):
                yield f"{name}::{one['name']}: case{literal_in(one) or f' = {n}'}"
        elif kind in FUNCTIONS:
            line = f"{name}: {'static ' * (node.get('storageClass') == 'static')}{type_of(node)}"
            yield line
            parameters = [one for one in inside(node) if one["kind"] == "ParmVarDecl"]
            yield from (f"{line}, or only {n}" for n, one in enumerate(parameters) if "init" in one)
        elif kind == "VarDecl":
            yield f"{name}: {type_of(node)}{literal_in(node)}"
        elif kind in ("TypeAliasDecl", "TypedefDecl", "UsingDecl", "ConceptDecl"):
            yield f"{name}: name"


def promises(root: Path) -> set[str]:
    folders = [root / "advert/include", root / "framework/include"]
    reader = Headers()
    lines = {line for node in parsed(folders) for line in reader.declared(node, "")}
    for header in (path for folder in folders for path in folder.rglob("*.h*")):
        if header.parent.name != "flow":  # the inner workings of flow.hpp
            lines.add(f"<{header.as_posix().split('/include/')[-1]}>")
        macros = re.findall(
            r"^#define (FAUST_(?!DETAIL_)\w+)[ (]", header.read_text(), re.MULTILINE
        )
        lines |= {f"{macro}: macro" for macro in macros}
    return lines
