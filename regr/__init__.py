"""Learning-based programs from OWL ontologies, with exact inference.

`load_ontology` reads an ontology into a `Graph` of concepts. A `Program` trains the learners that you attach to them,
and a `Decoder` makes any model's scores consistent. Every error that regr raises on purpose is a `RegrError`.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from regr.drawable import Drawable
from regr_solvers.lazy_names import fetch_lazily

if TYPE_CHECKING:
    from regr.data import InputWarning as InputWarning
    from regr.data.arff import load_hierarchy as load_hierarchy
    from regr.errors import DeclarationError as DeclarationError
    from regr.errors import InputError as InputError
    from regr.errors import OntologyError as OntologyError
    from regr.errors import RegrError as RegrError
    from regr.errors import UnknownConceptError as UnknownConceptError
    from regr.estimator import ConsistentClassifier as ConsistentClassifier
    from regr.experts import ExpertError as ExpertError
    from regr.experts.services import BadQuestionError as BadQuestionError
    from regr.experts.services import CallError as CallError
    from regr.experts.services import EndpointError as EndpointError
    from regr.experts.services import IncompleteError as IncompleteError
    from regr.experts.services import PatternError as PatternError
    from regr.experts.services import RefusedError as RefusedError
    from regr.experts.services import UnreachableGoalError as UnreachableGoalError
    from regr.facts import check_facts as check_facts
    from regr.facts import decode_facts as decode_facts
    from regr.facts import tune_facts as tune_facts
    from regr.graph import Concept as Concept
    from regr.graph import Graph as Graph
    from regr.graph import bilou as bilou
    from regr.graph import bio as bio
    from regr.graph import count as count
    from regr.graph import exists as exists
    from regr.graph import forall as forall
    from regr.graph import forbid_overlaps as forbid_overlaps
    from regr.graph import total as total
    from regr.graph import variables as variables
    from regr.inference import ApproximationWarning as ApproximationWarning
    from regr.inference import Atom as Atom
    from regr.inference import ContradictionError as ContradictionError
    from regr.inference import Decoder as Decoder
    from regr.inference import MissingSamplesError as MissingSamplesError
    from regr.inference import TimeLimitError as TimeLimitError
    from regr.logic.ontology import IncompleteReasoningWarning as IncompleteReasoningWarning
    from regr.logic.ontology import InconsistentOntologyError as InconsistentOntologyError
    from regr.logic.ontology import Taxonomy as Taxonomy
    from regr.logic.shapes import UnenforcedShapeWarning as UnenforcedShapeWarning
    from regr.losses import ConstraintLayer as ConstraintLayer
    from regr.losses import LabelWarning as LabelWarning
    from regr.owl import MissingImportWarning as MissingImportWarning
    from regr.owl import NotSavedWarning as NotSavedWarning
    from regr.owl import load_ontology as load_ontology
    from regr.owl import save_ontology as save_ontology
    from regr.owl import to_python as to_python
    from regr.owl.document import ReadError as ReadError
    from regr.program import ModelError as ModelError
    from regr.program import Program as Program
    from regr.program import StateDictError as StateDictError
    from regr.program import StopTraining as StopTraining
    from regr.program import TeamError as TeamError
    from regr.program import TrainingError as TrainingError
    from regr.program import load as load
    from regr.report.document import write_report as write_report
    from regr.rules.swrl import BuiltInWarning as BuiltInWarning
    from regr.rules.swrl import LimitError as LimitError
    from regr.rules.swrl import RuleContradictionError as RuleContradictionError
    from regr.rules.swrl import RuleError as RuleError
    from regr.sensor import SensorError as SensorError
    from regr.storage import OutputError as OutputError
    from regr.tuning import TooLittleGoldError as TooLittleGoldError
    from regr.tuning import Tuned as Tuned
    from regr_solvers import InfeasibleError as InfeasibleError
    from regr_solvers import OutOfTimeError as OutOfTimeError
    from regr_solvers import SolverError as SolverError

__version__ = "0.1.0"

# The public names, by the module that has them. Each is imported on first use, so that `import regr` is instant and
# work on ontologies alone never pays for torch. The imports above say the same to editors.
_NAMES_BY_MODULE = {
    "regr.data": ["InputWarning"],
    "regr.data.arff": ["load_hierarchy"],
    "regr.errors": ["DeclarationError", "InputError", "OntologyError", "RegrError", "UnknownConceptError"],
    "regr.estimator": ["ConsistentClassifier"],
    "regr.experts": ["ExpertError"],
    "regr.experts.services": [
        "BadQuestionError",
        "CallError",
        "EndpointError",
        "IncompleteError",
        "PatternError",
        "RefusedError",
        "UnreachableGoalError",
    ],
    "regr.facts": ["check_facts", "decode_facts", "tune_facts"],
    "regr.tuning": ["TooLittleGoldError", "Tuned"],
    "regr.graph": [
        "Concept",
        "Graph",
        "bilou",
        "bio",
        "count",
        "exists",
        "forall",
        "forbid_overlaps",
        "total",
        "variables",
    ],
    "regr.inference": [
        "ApproximationWarning",
        "Atom",
        "ContradictionError",
        "Decoder",
        "MissingSamplesError",
        "TimeLimitError",
    ],
    "regr.logic.ontology": ["IncompleteReasoningWarning", "InconsistentOntologyError", "Taxonomy"],
    "regr.logic.shapes": ["UnenforcedShapeWarning"],
    "regr.losses": ["ConstraintLayer", "LabelWarning"],
    "regr.owl": ["MissingImportWarning", "NotSavedWarning", "load_ontology", "save_ontology", "to_python"],
    "regr.owl.document": ["ReadError"],
    "regr.program": ["ModelError", "Program", "StateDictError", "StopTraining", "TeamError", "TrainingError", "load"],
    "regr.report.document": ["write_report"],
    "regr.rules.swrl": ["BuiltInWarning", "LimitError", "RuleContradictionError", "RuleError"],
    "regr.sensor": ["SensorError"],
    "regr.storage": ["OutputError"],
    "regr_solvers": ["InfeasibleError", "OutOfTimeError", "SolverError"],
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

# The libraries of an extra that a module cannot be imported without.
_OPTIONAL_LIBRARIES = {
    "regr.estimator": ["sklearn"],
    "regr.experts.services": ["httpx", "rdflib", "starlette", "uvicorn"],
}


def _is_installed(module: str) -> bool:
    return all(find_spec(library) for library in _OPTIONAL_LIBRARIES.get(module, []))


# `help` and `import *` fetch every name listed here. One whose extra is missing is left out, and says so when used.
__all__ = sorted(name for name, module in _HOMES.items() if _is_installed(module))


def __getattr__(name: str) -> object:
    return fetch_lazily(__name__, _HOMES, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _paint(subject: object) -> str:
    from regr.report.notebook import draw

    return draw(subject)


Drawable._painter = _paint
