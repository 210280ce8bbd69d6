"""The one analysis that the terminal, the report and the dashboard all show."""

from dataclasses import dataclass

from rlexp.analysis.comparison import Comparison
from rlexp.analysis.contrasts import Answer, answers
from rlexp.analysis.findings import Finding, findings
from rlexp.analysis.notes import notes
from rlexp.analysis.pooling import Pooled, pool_envs


@dataclass(frozen=True)
class Results:
    comparison: Comparison
    answers: list[Answer]
    findings: list[Finding]
    pooled: list[Pooled]
    notes: list[str]


def analyse(comparison: Comparison) -> Results:
    found = answers(comparison)
    sentences = findings(comparison, found)
    return Results(comparison, found, sentences, pool_envs(comparison), notes(comparison))
