"""Prints a Rust module that uses the whole public API, as rustdoc describes it. Run it at a release:

    RUSTC_BOOTSTRAP=1 cargo rustdoc --lib --no-default-features -- -Zunstable-options --output-format json
    python3 tests/api/generate.py target/doc/tungsten.json | rustfmt --edition 2024 > tests/api/release_COMMIT.rs

It knows version 57 of rustdoc's format, and stops at any kind of item or type that it does not know.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Json = Any

# Stable Rust cannot name these traits in a bound, or gains nothing by it.
UNNAMEABLE_TRAITS = {"Freeze", "UnsafeUnpin", "StructuralPartialEq", "Drop"}


def tagged(node: Json) -> tuple[str, Json]:
    return (node, None) if isinstance(node, str) else next(iter(node.items()))


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


class Crate:
    def __init__(self, rustdoc: Json) -> None:
        self.rustdoc = rustdoc
        self.exports = sorted(self.walk(self.item(rustdoc["root"]), "tungsten"))

    def item(self, id: int) -> Json:
        return self.rustdoc["index"][str(id)]

    def walk(self, module: Json, prefix: str) -> Iterator[tuple[str, int]]:
        for item in map(self.item, module["inner"]["module"]["items"]):
            kind, inner = tagged(item["inner"])
            if kind == "module":
                yield from self.walk(item, f"{prefix}::{item['name']}")
            else:
                exported = inner if kind == "use" else item
                yield f"{prefix}::{exported['name']}", exported["id"]

    def path(self, id: int) -> str:
        """The path that a user writes. Rustdoc gives that of the definition, which is often in a private module."""
        crate, *modules, name = self.rustdoc["paths"][str(id)]["path"]
        if crate == "tungsten":
            return next(path for path, exported in self.exports if exported == id)
        if crate not in ("std", "core", "alloc"):
            return f"{crate}::{name}"
        return "::".join(["std", *modules[: 2 if "atomic" in modules else 1], name])


@dataclass(frozen=True)
class Printer:
    """Prints types and bounds, with `Self` and the elided lifetime spelled out where that is asked for."""

    crate: Crate
    own: str = "Self"
    elided: str = "'_"

    def type(self, node: Json) -> str:
        match tagged(node):
            case "primitive" | "generic", name:
                return self.own if name == "Self" else str(name)
            case "resolved_path", path:
                return self.path(path)
            case "borrowed_ref", ref:
                lifetime = self.lifetime(ref["lifetime"]).removeprefix("'_")
                return f"&{lifetime} {'mut ' * ref['is_mutable']}{self.type(ref['type'])}"
            case "raw_pointer", pointer:
                return f"*{'mut' if pointer['is_mutable'] else 'const'} {self.type(pointer['type'])}"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "tuple", elements:
                return f"({''.join(f'{self.type(element)},' for element in elements)})"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", dyn:
                parts = [self.path(bound["trait"]) for bound in dyn["traits"]]
                parts += [self.lifetime(dyn["lifetime"])] if dyn["lifetime"] else []
                return f"(dyn {' + '.join(parts)})"
        raise NotImplementedError(node)

    def lifetime(self, name: str | None) -> str:
        return self.elided if name is None or name == "'_" else name

    def path(self, path: Json) -> str:
        name = self.crate.path(path["id"])
        if not path["args"]:
            return name
        kind, arguments = tagged(path["args"])
        if kind == "parenthesized":
            inner = replace(self, elided="'_")
            return f"{name}({', '.join(map(inner.type, arguments['inputs']))}){inner.returns(arguments)}"
        parts = [
            self.lifetime(it["lifetime"]) if "lifetime" in it else self.type(it["type"]) for it in arguments["args"]
        ]
        parts += [f"{it['name']} = {self.type(it['binding']['equality']['type'])}" for it in arguments["constraints"]]
        return name + angled(parts)

    def bounds(self, bounds: Json) -> str:
        return " + ".join(
            bound if kind == "outlives" else "?" * (bound["modifier"] == "maybe") + self.path(bound["trait"])
            for kind, bound in map(tagged, bounds)
        )

    def returns(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def parameters(self, generics: Json) -> list[str]:
        declared = []
        for parameter in generics["params"]:
            kind, inner = tagged(parameter["kind"])
            if not inner.get("is_synthetic"):
                bounds = " + ".join(inner["outlives"]) if kind == "lifetime" else self.bounds(inner["bounds"])
                declared.append(f"{parameter['name']}: {bounds}".removesuffix(": "))
        return declared

    def where(self, generics: Json) -> str:
        predicates = [predicate["bound_predicate"] for predicate in generics["where_predicates"]]
        clauses = [f"{self.type(it['type'])}: {self.bounds(it['bounds'])}" for it in predicates]
        return f" where {', '.join(clauses)}" if clauses else ""


def call(types: Printer, item: Json, callee: str, outer: list[str]) -> str:
    """A function with the item's signature, which calls it."""
    function = item["inner"]["function"]
    inputs, header = function["sig"]["inputs"], function["header"]
    borrows_self = bool(inputs) and inputs[0][0] == "self" and "borrowed_ref" in inputs[0][1]
    of_self = replace(types, elided="'this") if borrows_self else types
    generics = ["'this"] * borrows_self + outer + types.parameters(function["generics"])
    names = ["this" if name == "self" else name for name, _ in inputs]
    declared = [
        f"{name}: {(of_self if name == 'this' else types).type(it[1])}" for name, it in zip(names, inputs, strict=True)
    ]
    body = f"{callee}({', '.join(names)})"
    return (
        f"{'const ' * header['is_const']}fn {item['name']}{angled(generics)}({', '.join(declared)})"
        f"{of_self.returns(function['sig'])}{types.where(function['generics'])}"
        f" {{ {f'unsafe {{ {body} }}' if header['is_unsafe'] else body} }}"
    )


def use_impl(crate: Crate, impl: Json) -> Iterator[str]:
    types = Printer(crate, Printer(crate).type(impl["for"]))
    generics, items = types.parameters(impl["generics"]), list(map(crate.item, impl["items"]))
    if trait := impl["trait"]:
        if trait["path"] not in UNNAMEABLE_TRAITS:
            associated = [
                f"{it['name']} = {types.type(it['inner']['assoc_type']['type'])}"
                for it in items
                if "assoc_type" in it["inner"]
            ]
            bound = (types.path(trait) + angled(associated)).replace("><", ", ")
            yield f"implements!({types.own}: {bound});"
        return
    for item in items:
        if "function" in item["inner"]:
            yield call(types, item, f"<{types.own}>::{item['name']}", generics)
        else:
            yield f"const _: {types.type(item['inner']['assoc_const']['type'])} = <{types.own}>::{item['name']};"


def use_fields(types: Printer, item: Json, path: str, generics: str) -> Iterator[str]:
    """Takes a struct or a variant apart, and builds it again if users may."""
    kind, inner = tagged(tagged(item["inner"])[1]["kind"])
    ids = inner if kind == "tuple" else inner["fields"] if inner else []
    fields = [types.crate.item(id) for id in ids if id is not None]
    has_private = None in ids or isinstance(inner, dict) and inner["has_stripped_fields"]
    pattern = "".join(f"{field['name']}: field_{field['name']}," for field in fields)
    body = "".join(f"let _: &{types.type(it['inner']['struct_field'])} = &field_{it['name']};" for it in fields)
    if not has_private and "non_exhaustive" not in item["attrs"]:
        body += f"let _ = {path} {{ {pattern} }};" if inner else f"let _ = {path};"
    if body or "variant" in item["inner"]:
        name = f"fields_of_{item['name'].lower()}"
        yield f"fn {name}{generics}(it: {types.own}) {{ if let {path} {{ {pattern} .. }} = it {{ {body} }} }}"


def use_type(crate: Crate, path: str, item: Json) -> Iterator[str]:
    kind, inner = tagged(item["inner"])
    generics = angled(Printer(crate).parameters(inner["generics"]))
    types = Printer(crate, path + generics)
    if kind == "struct":
        yield from use_fields(types, item, path, generics)
    else:
        variants = list(map(crate.item, inner["variants"]))
        for variant in variants:
            yield from use_fields(types, variant, f"{path}::{variant['name']}", generics)
        if "non_exhaustive" not in item["attrs"]:
            arms = " | ".join(f"{path}::{variant['name']} {{ .. }}" for variant in variants)
            yield f"fn has_no_other_variant{generics}(it: {types.own}) {{ match it {{ {arms} => {{}} }} }}"
    for impl in (crate.item(id)["inner"]["impl"] for id in inner["impls"]):
        if not impl["blanket_impl"] and not impl["is_negative"]:
            yield from use_impl(crate, impl)


def use_trait(crate: Crate, path: str, trait: Json) -> Iterator[str]:
    """Calls each method, and implements the trait twice: with the required methods only, and with all."""
    types, methods = Printer(crate), list(map(crate.item, trait["items"]))
    for method in methods:
        yield call(Printer(crate, "Own"), method, f"Own::{method['name']}", [f"Own: {path}"])
    if trait["is_dyn_compatible"]:
        yield f"fn is_an_object(it: &dyn {path}) {{}}"
    if trait["bounds"]:
        yield f"fn extends(it: impl {path}) -> impl {types.bounds(trait['bounds'])} {{ it }}"
    for name in ("Required", "All"):
        yield f"struct {name};"
        yield from implement(crate, path, trait, name)


def implement(crate: Crate, path: str, trait: Json, name: str) -> Iterator[str]:
    types = Printer(crate)
    for parent in (bound["trait_bound"]["trait"]["id"] for bound in trait["bounds"] if "trait_bound" in bound):
        if crate.path(parent).startswith("tungsten::"):
            yield from implement(crate, crate.path(parent), crate.item(parent)["inner"]["trait"], name)
    yield f"impl {path} for {name} {{"
    for method in map(crate.item, trait["items"]):
        function = method["inner"]["function"]
        if name == "All" or not function["has_body"]:
            inputs = ", ".join(f"{input}: {types.type(node)}" for input, node in function["sig"]["inputs"])
            yield f"fn {method['name']}({inputs}){types.returns(function['sig'])} {{ loop {{}} }}"
    yield "}"


def use_item(crate: Crate, path: str, item: Json) -> Iterator[str]:
    types = Printer(crate)
    match tagged(item["inner"]):
        case "struct" | "enum", _:
            yield from use_type(crate, path, item)
        case "trait", trait:
            yield from use_trait(crate, path, trait)
        case "function", _:
            yield call(types, item, path, [])
        case "type_alias", alias:
            generics = angled(types.parameters(alias["generics"]))
            yield f"fn is{generics}(it: {path}{generics}) -> {types.type(alias['type'])} {{ it }}"
        case _:
            raise NotImplementedError(path)


def main() -> None:
    crate = Crate(json.loads(Path(sys.argv[1]).read_text()))
    print("//! Written by generate.py. Do not edit.")
    for path, id in crate.exports:
        print(f"\nmod {path.removeprefix('tungsten::').replace('::', '_')} {{")
        print(*use_item(crate, path, crate.item(id)), "}", sep="\n")


if __name__ == "__main__":
    main()
