"""What a workspace holds, in numbers."""

import numpy as np

from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.fields import Fields
from okm.knowledge.history import History, services_of
from okm.knowledge.people import People
from okm.learning.totals import Population
from okm.rdf.layout import FORMAT_VERSION
from okm.rdf.vocabulary import OKM
from okm.reasoning.stored_rules import stored_program
from okm.records.directory import context_values
from okm.summaries import WorkspaceInfo


def overview(knowledge: Knowledge) -> WorkspaceInfo:
    catalogue, services, people = knowledge[Catalogue], knowledge[Services], knowledge[People]
    events = knowledge[History].everyone()
    used = services_of(events, catalogue.service)
    uses = np.bincount(used[used != NONE], minlength=services.size)
    repeats, program = knowledge[Population].repeats, knowledge[stored_program]
    fields = knowledge[Fields]
    return {
        "format_version": FORMAT_VERSION,
        "commits": knowledge.head.sequence,
        "counts": {
            "users": len(people.by_id),
            "groups": len(people.groups),
            "services": len(services.codes),
            "items": len(catalogue.codes),
            "events": len(events),
            "preferences": knowledge.view("preferences")["preference"].n_unique(),
            "rules": sum(
                rule.source[2] == OKM.SparqlRule or str(rule.source[2]).endswith("#Imp") for rule in program.rules
            ),
        },
        "services": [
            {
                "id": id,
                "items": len(catalogue.of_service(code)),
                "events": int(uses[code]),
                "repeats": bool(repeats[code]),
                "repeats_stated": code in services.stated_repeats,
            }
            for id, code in services.by_id.items()
        ],
        "context": context_values(knowledge),
        "descriptors": sorted(fields.by_property[property].key for property in knowledge[Descriptions].fields),
    }
