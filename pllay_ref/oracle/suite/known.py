"""Known failures: reading a backend's list, and finding the entries that describe a fault.

An entry is found by experiment. Each word of a failing case is taken away in turn, and stays only
if new cases without it pass. These cases are the same on every seed.
"""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..cases.coverage import Drawn, Recipe, as_words, read_stages, words_of
from ..cases.traits import GROWN
from ..record import RECORDS
from ..reports.findings import SYMPTOMS
from ..tolerances import SEARCHED, SEARCHED_GROWN
from .row import Miss, Row

# The cases that must pass to clear a word: if a fault shows each time, and if it shows by chance.
_STEADY, _BY_CHANCE = 3, 16
_QUIET, _MOST_SEEDS = 3, 12  # further seeds in a row that must add no entry, and their limit


def read_known(listed: Any) -> dict[str, list[str]]:
    if not isinstance(listed, Mapping) or not all(
        isinstance(own, list | tuple | set) and all(isinstance(e, str) and e.split() for e in own)
        for own in listed.values()
    ):
        raise ValueError(f'known_failures is {listed!r}: write it as {{"Rips": ["translated"]}}')
    for row in read_stages(listed) if listed else []:
        words = [*words_of(RECORDS[row]), *SYMPTOMS]
        if strange := set(" ".join(listed[row]).split()) - set(words):
            raise ValueError(
                f"known_failures[{row!r}] has {sorted(strange)}: choose among {', '.join(words)}"
            )
    return {row: list(own) for row, own in listed.items()}


def covering(entries: Iterable[str], words: Iterable[str]) -> list[str]:
    """The entries that have only such words."""
    return [entry for entry in entries if set(entry.split()).issubset(words)]


def is_narrow(words: Iterable[str]) -> bool:
    """Whether an entry says where a failure is, and does not excuse a whole stage."""
    return not set(words) <= set(SYMPTOMS)


class Study:
    """What a failure depends on: `words`, and whether it shows `often` in cases that have them."""

    def __init__(self, row: Row, miss: Miss) -> None:
        self._row, self._aspect = row, miss.report.aspect
        recipe = miss.drawn.recipe
        few = 1 if set(GROWN) & set(recipe.traits) else _STEADY
        self._tries = few if self._failures(recipe, few) == few else 2 if few == 1 else _BY_CHANCE
        for trait in recipe.traits:
            fewer = replace(recipe, traits=tuple(t for t in recipe.traits if t != trait))
            if self._can_fail(fewer, _STEADY):
                recipe = fewer
        for name in list(recipe.chosen):
            fewer = replace(recipe, chosen={k: v for k, v in recipe.chosen.items() if k != name})
            if self._can_fail(fewer, self._tries):
                recipe = fewer
        failures = self._failures(recipe, self._tries)
        self.often, self.always = 2 * failures >= self._tries, failures == self._tries
        # The run's own case stands, if the numbers of another lead to no such case.
        drawn = recipe.draw()
        drawn = drawn if drawn.case is not None else miss.drawn
        self.recipe = drawn.recipe
        usual = self._needed(drawn) if self.often else []
        self.words = (*drawn.unusual, *usual, *miss.report.symptoms)

    def _verdicts(self, recipe: Recipe, tries: int) -> Iterable[bool]:
        """Whether each new case fails as this one does. A wrong value hides the gradient."""
        for number in range(tries):
            report = self._row.redrawn(recipe, number)
            if report is None and not number:
                return
            if report is not None and (report.ok or self._aspect in ("values", report.aspect)):
                yield not report.ok and report.aspect == self._aspect

    def _failures(self, recipe: Recipe, tries: int) -> int:
        return sum(self._verdicts(recipe, tries))

    def _can_fail(self, recipe: Recipe, tries: int) -> bool:
        return any(self._verdicts(recipe, tries))

    def _needed(self, drawn: Drawn) -> list[str]:
        """The usual options without which the failure goes away."""

        def passes(name: str, option: Any) -> bool:
            other = replace(drawn.recipe, chosen={**drawn.recipe.chosen, name: option})
            judged = list(itertools.islice(self._verdicts(other, self._tries), 1))
            return bool(judged) and not self._can_fail(other, self._tries)

        return as_words(
            {
                name: usual
                for name, (usual, *others) in drawn.source.options.items()
                if drawn.settings[name] == usual and any(passes(name, o) for o in others)
            }
        )

    def passes_without(self, word: str, instead: str = "") -> bool:
        """Whether cases pass that lack a trait or an option, and may have another `instead`."""
        traits = [trait for trait in self.recipe.traits if trait != word]
        chosen = {k: v for k, v in self.recipe.chosen.items() if f"{k}={v}" != word}
        name, _, option = instead.partition("=")
        if option:
            chosen[name] = option
        elif name:
            traits.append(name)
        other = replace(self.recipe, traits=tuple(traits), chosen=chosen)
        return not self._can_fail(other, self._tries)


def on_other_seeds(row: Row, cases: int, known: list[str]) -> list[str]:
    """More entries, for a fault that shows by chance, and so under other traits on other seeds."""
    found: list[str] = []
    quiet = 0
    for seed in range(1000, 1000 + _MOST_SEEDS):
        quiet += 1
        for drawn in row.cases(cases, seed, grown=False):
            if covering([*known, *found], [*drawn.traits, "values"]):
                continue
            report = row.judge_drawn(drawn)
            drawn.declined = bool(report.declined)
            miss = Miss(drawn, report)
            if not report.findings or covering([*known, *found], miss.words):
                continue
            if is_narrow(words := Study(row, miss).words):
                found.append(" ".join(words))
                quiet = 0
        if quiet == _QUIET:
            break
    return found


def still_fails(row: Row, entry: str, recipes: list[Recipe]) -> bool:
    """Whether a new case like one of `recipes` fails as `entry` says."""
    cheap = [recipe for recipe in recipes if not set(GROWN) & set(recipe.traits)]
    symptoms = set(entry.split()) & set(SYMPTOMS)
    numbers = range(SEARCHED if cheap else SEARCHED_GROWN)
    for number, recipe in zip(numbers, itertools.cycle(cheap or recipes), strict=False):
        report = row.redrawn(recipe, number // len(cheap or recipes))
        if report is not None and not report.ok and symptoms <= set(report.symptoms):
            return True
    return False


def fewest(entries: Iterable[str]) -> list[str]:
    """`entries`, less each one that another covers."""
    own = list({frozenset(entry.split()): entry for entry in entries}.values())
    return [entry for entry in own if covering(own, entry.split()) == [entry]]
