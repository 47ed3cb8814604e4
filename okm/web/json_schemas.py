"""Makes JSON Schemas from okm's own types: dataclasses, named tuples, TypedDicts and Structs.

Each is described as an object with its fields, which is how okm sends it. msgspec's own generator would describe a
named tuple as an array.
"""

import dataclasses
from collections.abc import Collection, Mapping
from enum import Enum
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

Schema = dict[str, Any]

_KEYWORDS = {
    **{"description": "description", "examples": "examples", "pattern": "pattern"},
    **{"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"},
}


@dataclasses.dataclass(frozen=True, eq=False)
class JsonForm:
    """Says how a type's JSON differs from its fields. It can also annotate a dict, as `Annotated[dict, JsonForm()]`."""

    name: str | None = None
    """The schema's name, if it is not the type's."""
    adds: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Further keys with their types. One may replace a field."""
    drops: Collection[str] = ()
    optional: Collection[str] = ()
    """The keys that may be missing."""
    is_open: bool = False
    """It may have other keys too."""
    description: str | None = None
    example: Any = None


class Schemas:
    """Collects the named schemas in `components`, and refers to them there."""

    def __init__(self, forms: Mapping[type, JsonForm]) -> None:
        self.components: dict[str, Schema] = {}
        self._forms = forms
        self._owners: dict[str, tuple[object, JsonForm | None]] = {}

    def of(self, kind: Any) -> Schema:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self._annotated(arguments[0], arguments[1:])
        if origin in (Union, UnionType):
            return {"anyOf": [self.of(member) for member in arguments if member is not msgspec.UnsetType]}
        if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
            return {"enum": list(arguments or (member.value for member in kind))}
        if origin and issubclass(origin, Mapping):
            # A Counter has no second argument.
            return {"type": "object", "additionalProperties": self.of((*arguments, int)[1]) or True}
        if origin and issubclass(origin, Collection):
            return {"type": "array", "items": self.of(arguments[0])}
        if hasattr(kind, "_fields") or dataclasses.is_dataclass(kind) or is_typeddict(kind) or _is_struct(kind):
            return self._named(kind, self._forms.get(kind))
        return msgspec.json.schema(kind)

    def of_parameters(self, kind: type[msgspec.Struct]) -> Schema:
        """The schema of a route's parameters. It has defaults, refuses other keys, and is not among the components."""
        properties = {}
        for field in msgspec.structs.fields(kind):
            default = {} if field.default in (None, msgspec.NODEFAULT) else {"default": field.default}
            properties[field.encode_name] = self.of(field.type) | default
        required = [field.encode_name for field in msgspec.structs.fields(kind) if field.required]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def _annotated(self, kind: Any, annotations: tuple[Any, ...]) -> Schema:
        if isinstance(annotations[0], JsonForm):
            return self._named(kind, annotations[0])
        # A dict that is annotated with a Struct holds that Struct's parameters.
        schema = self.of_parameters(annotations[0]) if _is_struct(annotations[0]) else self.of(kind)
        for meta in annotations:
            if isinstance(meta, msgspec.Meta):
                keywords = _KEYWORDS | {"max_length": "maxItems" if schema.get("type") == "array" else "maxLength"}
                schema |= {word: getattr(meta, key) for key, word in keywords.items() if getattr(meta, key) is not None}
        return schema

    def _named(self, kind: Any, form: JsonForm | None) -> Schema:
        name = (form and form.name) or kind.__name__
        if self._owners.setdefault(name, (kind, form)) != (kind, form):
            raise TypeError(f"two types have the schema name {name}; give one a JsonForm with another name")
        if name not in self.components:
            # A type may refer to itself, so its name is entered before its fields are looked at.
            self.components[name] = {}
            self.components[name] = self._object(kind, form or JsonForm())
        return {"$ref": f"#/components/schemas/{name}"}

    def _object(self, kind: Any, form: JsonForm) -> Schema:
        fields, optional, docstring = _fields(kind)
        fields = {name: of for name, of in fields.items() if name not in form.drops} | dict(form.adds)
        extras = {
            "description": form.description or docstring,
            "additionalProperties": form.is_open,
            "examples": form.example and [form.example],
        }
        return {
            "type": "object",
            "properties": {name: self.of(of) for name, of in fields.items()},
            "required": [name for name in fields if name not in optional and name not in form.optional],
            **{keyword: value for keyword, value in extras.items() if value},
        }


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _fields(kind: Any) -> tuple[dict[str, Any], Collection[str], str | None]:
    """A type's fields by their names in JSON, those that may be missing, and its docstring."""
    if get_origin(kind) is dict:
        return {}, (), None
    # Python gives a dataclass or a named tuple its signature as a docstring, if it has none.
    docstring = None if not kind.__doc__ or kind.__doc__.startswith(kind.__name__ + "(") else kind.__doc__
    if _is_struct(kind):
        fields = msgspec.structs.fields(kind)
        return {f.encode_name: f.type for f in fields}, [f.encode_name for f in fields if not f.required], docstring
    hints = get_type_hints(kind, include_extras=not is_typeddict(kind))
    # A name that Python reserves has an underscore after it, as in `with_`.
    named = {name.removesuffix("_"): of for name, of in hints.items() if not name.startswith("_")}
    return named, getattr(kind, "__optional_keys__", ()), docstring
