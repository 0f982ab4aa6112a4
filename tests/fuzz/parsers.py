"""Each parser of regr's own, with small valid inputs for the fuzzer to change."""

import io
import json
import shutil
from contextlib import suppress
from pathlib import Path

import regr
from regr.cli.starter.data import DataOptions, data_starter
from regr.data import Conll, EntityRelationCorpus, JsonLines, Tabular
from regr.data.exchange import read_samples
from regr.data.keys import Keys
from regr.experts import LabelCombiner
from regr.experts.services.sparql.parser import parse_pattern
from regr.facts import read_facts
from regr.rdf.namespaces import OWL, RDF, RDFS, SHACL, XSD
from regr.rules import RuleBase
from regr.rules.files import open_examples
from regr.rules.swrl import Rules
from regr.sensor.glove import read_vectors
from regr.tables import check_table, decode_table
from tests.support.blueprints import all_said, blueprint_file, forge_text

TESTS = Path(__file__).parents[1]
MODEL = TESTS / "program" / "menu_v3"
PREFIXES = "".join(
    f"@prefix {prefix}: <{iri}> .\n"
    for prefix, iri in {"": "urn:x#", "owl": OWL, "rdf": RDF, "rdfs": RDFS, "sh": SHACL, "xsd": XSD}.items()
)
CSV = ['Title\n\nid,size,labels,tame\na,1.5,"[1, 2]",true\n"b ""c""\nd",-2e3,[],false\n', "sep=;\nid;x;y\na;1,5;?\n"]
CONLL = [
    "-DOCSTART- -X- O\n\nAnn NNP B-PER\nLee NNP I-PER\n#a=1 NN O\n\n# id = 2\nUlm NNP S-LOC\n",
    "# text = Zum\n1-2\tZum\t_\t_\t_\t_\t_\t_\t_\t_\n1\tZu\tzu\tADP\tA\t_\t0\troot\t_\t_\n",
    "# global.columns = ID FORM MY:NE\n1\tUlm\tB-LOC\n2\tis\t*\n",
    "# newpar\n1\tUlm\tB-LOC\t-\t-\n2\tis\tO\t-\t-\n",
    "#\turl\t[date]\n1\tUni\tB-ORG\tO\n2\tUlm\tI-ORG\tB-LOC\n",
]
ARFF = [
    "@relation r % c\n@attribute 'a b' numeric\n@attribute c {x,'y z'}\n@attribute d hierarchical a,a/b\n@data\n"
    "1,'y z',a/b@a,{2}\n{0 2, 2 a}\n",
    "@relation 'r: -C -1'\n@attribute z real\n@attribute class hierarchical root/a,a/b\n@data\n1\tb\n",
]
CORP = ["7\tPeop\t0\tO\tNNP/NNP\tAda/Lake\tO\tO\tO\n7\tOrg\t1\tO\tNNP\tAcme\tO\tO\tO\n\n0\t1\tWork_For\n"]
RECORD = {
    "tokens": ["Ada", "Acme"],
    "entities": [{"type": "Peop", "start": 0, "end": 1}, {"type": "Org", "start": 1, "end": 2}],
    "relations": [{"type": "Work_For", "head": 0, "tail": 1}],
}
OBO = r"""format-version: 1.4
ontology: x
idspace: X http://example.org/X_
[Term]
id: X:1
name: one ! comment
def: "Over \
two lines." [a:b]
alt_id: X:9
is_a: X:2 {source="a"}
intersection_of: X:2
intersection_of: r X:3 {cardinality="2"}
relationship: r X:3
disjoint_from: X:4
[Term]
id: X:5
is_obsolete: true
replaced_by: X:1
[Typedef]
id: r
is_transitive: true
holds_over_chain: r s
inverse_of: s
[Instance]
id: X:7
instance_of: X:1
property_value: age "3" xsd:integer
"""
OWL_XML = f"""<Ontology xmlns="{OWL}" xml:base="http://example.org/o"><Prefix name="x" IRI="urn:x#"/>
<Declaration><Class IRI="#A"/></Declaration>
<SubClassOf><Class abbreviatedIRI="x:B"/><ObjectMinCardinality cardinality="2"><ObjectProperty IRI="#r"/>
<Class IRI="#A"/></ObjectMinCardinality></SubClassOf>
<DataPropertyRange><DataProperty IRI="#d"/><DatatypeRestriction><Datatype abbreviatedIRI="xsd:int"/>
<FacetRestriction facet="{XSD}minInclusive"><Literal datatypeIRI="{XSD}int">1</Literal></FacetRestriction>
</DatatypeRestriction></DataPropertyRange></Ontology>"""
RDF_XML = f"""<rdf:RDF xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}" xmlns:owl="{OWL}" xmlns="urn:ü#" xml:base="urn:o">
<owl:Class rdf:ID="A"><rdfs:comment rdf:parseType="Literal"><b>a</b></rdfs:comment>
<owl:unionOf rdf:parseType="Collection"><owl:Class about="#B"/><owl:Class rdf:nodeID="1"/></owl:unionOf></owl:Class>
</rdf:RDF>"""
TURTLE = """: a owl:Ontology . :r a owl:ObjectProperty ; owl:propertyChainAxiom ( :r [ owl:inverseOf :s ] ) .
:A a owl:Class ; rdfs:label "a"@en ; rdfs:subClassOf [ owl:onProperty :r ; owl:minCardinality 2 ] ;
  owl:equivalentClass [ owl:unionOf ( :B [ owl:complementOf :C ] [ owl:oneOf ( :a :b ) ] ) ] .
:d a owl:DatatypeProperty ; rdfs:range [ owl:onDatatype xsd:int ; owl:withRestrictions ( [ xsd:minInclusive 1 ] ) ] .
[] a owl:AllDisjointClasses ; owl:members ( :A :B :C ) . :a a :A ; :r :b ; :d 3 .
"""
SHAPES = """:S a sh:NodeShape ; sh:targetClass :A ; sh:not [ sh:class :B ] ; sh:or ( :T [ sh:in ( 1 "a" ) ] ) ;
  sh:property [ sh:path ( :r [ sh:inversePath :s ] ) ; sh:maxCount 1 ; sh:pattern "a+" ; sh:datatype xsd:string ] .
"""
FACTS = ['subject,predicate,object,confidence\na,type,B,0.9\na,age,"""3""^^xsd:int",0.5\n']
RDF_FACTS = """:a :r :b {| :confidence 0.9 |} ; a :A .
[] owl:annotatedSource :a ; owl:annotatedProperty rdf:type ; owl:annotatedTarget :A ; :score "0.5"^^xsd:double ."""
GAF = "!gaf-version: 2.2\nDB\tP1\tp\tNOT|enables\tGO:0000001\tref\tIDA\t\tF\tn\t\tprotein\ttaxon:1\t20200101\tDB\t\t\n"
SWRL = """Prefix: x: <urn:x#>
A(?x) ^ age(?x, ?n) ^ swrlb:greaterThan(?n, 17) -> B(?x)
Rule: (r some (A and C))(?x), r(?x, ?y), name(?y, "a"^^xsd:string), DifferentFrom(?x, ?y) -> x:s(?y, ann) .
"""
SPARQL = """PREFIX : <urn:x#> { ?a a :A ; :r ?b , [ :d 1.5 ] . OPTIONAL { ?b :name "a"@en } # comment
FILTER (?b > 3 && regex(str(?a), "^x") || !bound(?b)) }"""
CATALOG = """<?xml version="1.0"?><catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog" prefer="public">
<group xml:base="./"><uri id="a" name="http://example.org/other#" uri="other%2Eomn"/></group></catalog>"""
ANSWERS = "item,expert,label,confidence,against\n1,a,dog,0.9,0\n1,b,cat,,1\n2,a,Cat,0.5,\n2,b,,1,0\n"
SCORES = [
    'id,animal,dog,cat (tame)\n1,0.2,0.9,0.6\n"a, (b)",5e-1,0,1\n',
    "Scores\n\nsample;ID;Dog;animal\na;1;0,5;0,3\nb;1;1;0\n",
    "id,animal,dog\n1,1,0\n2,0,1\n",
]
PLACES = """Prefix: : <http://example.org/> Ontology: Class: Person
ObjectProperty: bornIn Domain: Person ObjectProperty: locatedIn ObjectProperty: citizenOf"""
LABELLED = "id,size,colour,kind,tame\n" + "".join(
    f"{n},{n % 4}.5,r{n % 3},{'dog|animal' if n % 2 else 'cat'},0\n" for n in range(12)
)
TAGGED = '{"tokens": ["a", "b"], "tags": ["B-dog", "O"]}\n{"tokens": ["c"], "tags": ["B-cat"]}\n'
LINKED = '{"words": ["a", "b"], "kinds": [["dog"], []], "relations": [[0, 1, "r"]]}\n' * 2
OFFSETS = '{"text": "a b", "gold": [[0, 1, "dog"]]}\n' * 2


def _pets():
    animal, dog, cat, owns = map(regr.Concept, ["animal", "dog", "cat (tame)", "owns"])
    dog.is_a(animal)
    cat.is_a(animal)
    owns.has_a(animal, dog)
    return animal.graph


def _beside(path, name, text):
    """Return a file in the same folder, which is written only once."""
    file = path.with_name(name)
    if not file.exists():
        file.write_text(text)
    return file


def _why(path):
    scores = _beside(path, "scores.csv", 'id,animal,dog,cat (tame)\n1,0.2,0.9,0.6\n"a, (b)",0.5,0.1,0.1\n')
    pairs = _beside(path, "pairs.csv", 'subject,object,owns\n1,"a, (b)",0.8\n')
    decode_table(_pets(), scores, io.StringIO(), pairs=pairs, pairs_output=path.with_name("out.csv"), why=[_text(path)])


def _scores(path):
    with suppress(regr.RegrError):  # most scores are no labels
        check_table(_pets(), path)
    decode_table(_pets(), path, io.StringIO())


def _tuning(path):
    facts = [("Ada", "bornIn", "London", 0.4), ("London", "locatedIn", "England", 0.4)]
    tuned = regr.Tuned.load(path)
    str(tuned)
    tuned.save_rules(path.with_name("rules.ofn"))
    regr.decode_facts(_beside(path, "places.omn", PLACES), facts, tuned=tuned)


def _catalog(path):
    _beside(path, "other.omn", "Ontology: Class: b")
    path.replace(path.with_name("catalog-v001.xml"))
    regr.load_ontology(_beside(path, "main.omn", "Ontology: <urn:main> Import: <http://example.org/other>"))


def _answers(path):
    LabelCombiner().fit(path).combine(path)


def _gold(path):
    LabelCombiner().fit(_beside(path, "answers.csv", ANSWERS), path)


def _costs(path):
    answers = _beside(path, "answers.csv", ANSWERS)
    LabelCombiner(costs=path).fit(answers).combine(answers)


def _starter(path):
    labels = ["kind"] if path.suffix == ".csv" else []
    starter = data_starter(None, path, path.parent, DataOptions(labels, [], [], {}))
    compile(starter.files["program.py"], "program.py", "exec")


def _tabular(path):
    Tabular().read(path)
    read_samples(path, JsonLines(), Keys(plain=["features", "size"], named={"labels": ["a"]}))


def _conll(path):
    Conll().read(path)
    read_samples(path.rename(path.with_suffix(".txt")), JsonLines(), Keys())  # by its content


def _arff(path):
    _tabular(path)
    regr.load_hierarchy(path)


def _blueprint(path):
    """The checksums are put right, or nothing would get past them."""
    folder = path.with_name("model")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(MODEL, folder)
    forge_text(folder, path.read_bytes())
    all_said(regr.load(folder), [{"name": "garden", "toppings": ["tomato", "ham"]}])


def _text(path):
    return path.read_text(encoding="utf-8", errors="replace")


# Each name has a file's extension, a function of such a file, and valid contents.
PARSERS = {
    "csv": (".csv", _tabular, CSV),
    "tsv": (".tsv", _tabular, [CSV[0].replace(",", "\t")]),
    "json-table": (".json", _tabular, ['{"id": "a", "p": {"x": 1.5}, "labels": ["a"]}\n{"id": 2}\n', '[{"a": 1}]']),
    "arff": (".arff", _arff, ARFF),
    "conll": (".conll", _conll, CONLL),
    "corp": (".corp", EntityRelationCorpus(spans=True).read, CORP),
    "spert": (".json", EntityRelationCorpus(spans=True).read, [json.dumps([RECORD])]),
    "vectors": (".txt", lambda path: read_vectors(path, 2), ["2 2\nthe 0.1 -2e-3\nof 1 2\n"]),
    "examples": (".txt", open_examples, ["# a\nsun 1,5 go\nrain 2 stay\nsun 3 go\n"]),
    "fact-table": (".csv", read_facts, FACTS),
    "rdf-facts": (".ttl", read_facts, [PREFIXES + RDF_FACTS]),
    "cafa-gaf": (".txt", read_facts, ["AUTHOR a\nP1 GO:0000001 0.5\nP2 GO:0000002 1\nEND\n", GAF]),
    "functional": (".ofn", regr.load_ontology, [_text(TESTS / "owl/data/zoo.ofn")]),
    "manchester": (".omn", regr.load_ontology, [_text(TESTS / "owl/data/zoo.omn")]),
    "obo": (".obo", regr.load_ontology, [OBO]),
    "owl-xml": (".owx", regr.load_ontology, [OWL_XML]),
    "rdf-xml": (".owl", regr.load_ontology, [RDF_XML]),
    "owl-in-rdf": (".ttl", regr.load_ontology, [PREFIXES + TURTLE]),
    "shacl": (".ttl", regr.load_ontology, [PREFIXES + SHAPES]),
    "rule-base": (".rules", RuleBase.load, [_text(TESTS / "rules/data/format_1.rules")]),
    "swrl": (".swrl", Rules, [SWRL]),
    "blueprint": (".json", _blueprint, [_text(blueprint_file(MODEL))]),
    "sparql": (".rq", lambda path: parse_pattern(_text(path)), [SPARQL]),
    "why": (".txt", _why, ["dog(1)", "cat (tame)(a, (b))", "owns(1, a, (b))"]),
    "scores": (".csv", _scores, SCORES),
    "tuning": (".json", _tuning, [_text(TESTS / "tuning/tuning_v1/tuning.json")]),
    "catalog": (".xml", _catalog, [CATALOG]),
    "answers": (".csv", _answers, [ANSWERS]),
    "gold": (".csv", _gold, ["item,label\n1,dog\n2,cat\n3,\n"]),
    "costs": (".csv", _costs, ["expert,cost\na,1.5\nb,0\n"]),
    "new-table": (".csv", _starter, [LABELLED]),
    "new-corpus": (".jsonl", _starter, [TAGGED, LINKED, OFFSETS]),
}
