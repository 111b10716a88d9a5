"""Makes up JSON from its schema, and damages it."""

import json

ODD_TEXTS = (
    *("", " ", "\0", "\ud800", "%", "%00", "\\", "..", "../x", "*", "~", "'", "a:b", "a|b", "²", "😀", "-1"),
    *("1e999", "nan", "x" * 3000, "9" * 5000, "(" * 3000, "not " * 1500, "{" + '"a":{' * 1500),
    *("0001-01-01T00:00+23:59", "9999-12-31T23:59:59-23:59", "2024-01-01...", "1001-01-01", "8999-12-31"),
)
ODD_NUMBERS = (0, -1, 2**31 - 1, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324, float("nan"), True)
ODD_VALUES = (*ODD_TEXTS, *ODD_NUMBERS, *(None, [], {}, [None], [[]], {"": None}, {"\0": {"\ud800": 1}}) * 3)
TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")


class Maker:
    """Made-up names would get no further than a 404, so `known` has real values by a field's name."""

    def __init__(self, schemas, known, chance):
        self.schemas, self.known, self.chance = schemas, known, chance

    def valid(self, schema, name=""):
        chance, schema = self.chance, schema if isinstance(schema, dict) else {}
        if "$ref" in schema:
            return self.valid(self.schemas[schema["$ref"].rpartition("/")[2]], name)
        if "anyOf" in schema:
            return self.valid(chance.choice(schema["anyOf"]), name)
        if "enum" in schema:
            return chance.choice(schema["enum"])
        kind = schema.get("type") or chance.choice(TYPES)
        if kind == "null":
            return None
        if kind == "object":
            return self._object(schema, name)
        if kind == "array":
            items = schema.get("prefixItems") or [schema.get("items")] * chance.choice([0, 1, 1, 2])
            return [self.valid(item, name) for item in items]
        if kind == "boolean":
            return chance.random() < 0.5
        real = [one for one in self.known.get(name, ()) if isinstance(one, str) == (kind == "string")]
        if real and chance.random() < 0.9:
            return chance.choice(real)
        if kind != "string":
            return int(chance.choice([1, 2, schema.get("minimum", 0), schema.get("maximum", 2**31)]))
        if schema.get("format") == "date-time":
            return f"2024-01-0{chance.randint(1, 5)}T00:00:00Z"
        return "".join(chance.choices("abé_.", k=max(schema.get("minLength", 0), chance.randint(1, 5))))

    def _object(self, schema, name):
        if "properties" not in schema:
            values = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")][0]
            keys = [self.valid({"type": "string"}, "key") for _ in range(self.chance.randint(0, 2))]
            return {key: self.valid(values, name) for key in keys}
        return {
            field: self.valid(part, field)
            for field, part in schema["properties"].items()
            if field in schema.get("required", ()) or self.chance.random() < 0.35
        }

    def damaged(self, value):
        """Return a copy with one part removed or replaced, mostly by an odd value of its own type."""
        chance, copy = self.chance, [json.loads(json.dumps(value))]
        holder, key = chance.choice(list(_places(copy)))
        alike = {str: ODD_TEXTS, int: ODD_NUMBERS, float: ODD_NUMBERS}.get(type(holder[key]), ODD_VALUES)
        holder[key] = chance.choice(alike if chance.random() < 0.7 else ODD_VALUES)
        if isinstance(holder, dict) and chance.random() < 0.15:
            moved = holder.pop(key)
            holder |= chance.choice([{}, {chance.choice(ODD_TEXTS): moved}])
        return copy[0]


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)
