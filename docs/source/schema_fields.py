"""Gives the API page each field of a schema with its default and meaning, which live in code and not in docstrings."""

import griffe

from pocml_snn import Parameters, PlaceParameters
from pocml_snn.planning import ActorParameters
from pocml_snn.toolkit import Options

SCHEMAS = {
    "Parameters": Parameters,
    "PlaceParameters": PlaceParameters,
    "planning.ActorParameters": ActorParameters,
    "toolkit.Options": Options,
}


class SchemaFields(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for path, schema in SCHEMAS.items():
            for name, field in schema.described().items():
                attribute = pkg[path].all_members[name]
                attribute = attribute.final_target if attribute.is_alias else attribute
                attribute.value = repr(getattr(field.default, "name", field.default))
                allowed = f" ({field.allowed})" if field.allowed else ""
                attribute.docstring = griffe.Docstring(f"{field.meaning}{allowed}", parent=attribute)
