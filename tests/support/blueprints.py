"""Comparing programs by all that they say, and changing a model's folder as someone who knows its format could."""

import hashlib
import json


def all_said(program, samples):
    """Each prediction in full, with the explanation of everything that holds or that inference removed."""
    said = []
    for prediction in program.predict(samples):
        facts = [*prediction.entities, *prediction.relations, *prediction.changes]
        reasons = [str(prediction.why(fact)) for fact in facts]
        said.append((str(prediction), [fact.confidence for fact in facts], reasons))
    return said


def blueprint_file(folder):
    [path] = folder.glob("blueprint-*.json")
    return path


def forge_manifest(folder, change):
    """Change the content of model.json, and put its checksum right."""
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest["content"])
    compact = json.dumps(manifest["content"], sort_keys=True, separators=(",", ":"))
    manifest["sha256"] = hashlib.sha256(compact.encode()).hexdigest()
    (folder / "model.json").write_text(json.dumps(manifest))


def forge_text(folder, text):
    """Replace the blueprint, and put the checksums right."""
    blueprint_file(folder).write_bytes(text)
    forge_manifest(folder, lambda content: content["blueprint"].update(sha256=hashlib.sha256(text).hexdigest()))


def forge(folder, change):
    blueprint = json.loads(blueprint_file(folder).read_text())
    change(blueprint)
    forge_text(folder, json.dumps(blueprint).encode())


def holds_text(folder, text):
    """Whether any file in a folder, however deep, has a text in it."""
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
