"""Known failures: reading a backend's list, and finding the entries that describe a fault.

An entry is found by experiment. Each word of a failing case is taken away in turn, and stays only
if new cases without it pass. These cases are the same on every seed.
"""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..cases.coverage import FULL, Drawn, Recipe, as_words, read_stages, words_of
from ..cases.traits import GROWN
from ..flattening import flat
from ..record import RECORDS
from ..reports.findings import SYMPTOMS
from ..tolerances import SEARCHED, SEARCHED_GROWN
from .row import Miss, Row

# The cases that must pass to clear a word: if a fault shows each time, and if it shows by chance.
_MANY, _FEW = (5, 16), (2, 4)  # of small cases, and of slow ones
_SLOW = 1500  # numbers in the input of a grown case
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


def _is_slow(drawn: Drawn) -> bool:
    return drawn.source.is_grown and len(flat(drawn.case.x)) > _SLOW


def _without(chosen: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {k: v for k, v in chosen.items() if k != name}


class Study:
    """What a failure needs: the `words` in which its cases depart from the usual generic one."""

    def __init__(self, row: Row, miss: Miss) -> None:
        self._row, self._miss, self._aspect = row, miss, miss.report.aspect
        recipe = miss.drawn.recipe
        steady, by_chance = _FEW if _is_slow(miss.drawn) else _MANY
        self.always = sum(self._verdicts(recipe, steady)) == steady
        self._tries = steady if self.always else by_chance
        for trait in recipe.traits:
            fewer = replace(recipe, traits=tuple(t for t in recipe.traits if t != trait))
            if self._can_fail(fewer, steady):
                recipe = fewer
        for name in list(recipe.chosen):
            fewer = replace(recipe, chosen=_without(recipe.chosen, name))
            if self._can_fail(fewer, self._tries):
                recipe = fewer
        self._drawn, self.recipe = recipe.draw(), recipe
        # A setting is not to blame merely because the backend declines its other options.
        idle = as_words({k: v for k, v in recipe.chosen.items() if self._is_forced(k)})
        unusual = [word for word in self._drawn.unusual if word not in idle]
        self.words = (*unusual, *miss.report.symptoms)

    def _is_forced(self, name: str) -> bool:
        """Whether the usual option of a setting gets no verdict, and no other one passes."""
        usual = replace(self.recipe, chosen=_without(self.recipe.chosen, name))
        return not [*self._verdicts(usual, 1)] and not self._can_pass(
            name, self.recipe.chosen[name]
        )

    def _can_pass(self, name: str, own: Any) -> bool:
        """Whether cases pass with another option of a setting than `own`."""
        options = [option for option in self._drawn.source.options.get(name, ()) if option != own]
        others = (replace(self.recipe, chosen={**self.recipe.chosen, name: o}) for o in options)
        return any(
            not all(self._verdicts(other, 1)) and not self._can_fail(other, self._tries)
            for other in others
        )

    @cached_property
    def often(self) -> bool:
        """Whether most such cases fail. Only then do a few that pass clear a word."""
        return 2 * sum(self._verdicts(self.recipe, self._tries)) >= self._tries

    def entry(self) -> str:
        """`words`, and the case's option of each setting that has another which passes."""
        own, options = self._miss.drawn.settings, self._drawn.source.options
        names = [name for name in options if name in own] if self.often else []
        needed = {n: own[n] for n in names if self._can_pass(n, own[n])}
        words = [word for word in self.words if word not in SYMPTOMS and word in self._miss.words]
        return " ".join(dict.fromkeys([*words, *as_words(needed), *self._miss.report.symptoms]))

    def _verdicts(self, recipe: Recipe, tries: int) -> Iterable[bool]:
        """Whether each new case fails as this one does. A wrong value hides the gradient."""
        for number in range(tries):
            report = self._row.redrawn(recipe, number)
            if report is None and not number:
                return
            if report is not None and (report.ok or self._aspect in ("values", report.aspect)):
                yield not report.ok and report.aspect == self._aspect

    def _can_fail(self, recipe: Recipe, tries: int) -> bool:
        return any(self._verdicts(recipe, tries))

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


def suggest(row: Row, faults: list[list[Miss]], known: list[str], cases: int) -> list[str]:
    """The entries that would excuse the cases of each of `faults`, on this seed and on others.

    A fault that shows only by chance has other traits on other seeds, so then those are run too.
    """
    found: list[str] = []
    by_chance, all_excused = False, True
    for misses in faults:
        for miss in misses:
            if study := _add_entry(row, miss, known, found):
                by_chance |= not study.always
            if not covering(found, miss.words):
                all_excused = False
                break
    if by_chance and all_excused and cases >= FULL:
        quiet = 0
        for seed in range(1000, 1000 + _MOST_SEEDS):
            count = len(found)
            for drawn in row.cases(cases, seed):
                aspects = ([*drawn.traits, aspect] for aspect in ("values", "gradients"))
                excused = all(covering([*known, *found], words) for words in aspects)
                if not excused and not _is_slow(drawn):
                    report = row.judge_drawn(drawn)
                    drawn.declined = bool(report.declined)
                    if report.findings:
                        _add_entry(row, Miss(drawn, report), known, found)
            if (quiet := quiet + 1 if len(found) == count else 0) == _QUIET:
                break
    return [entry for entry in found if covering(found, entry.split()) == [entry]]


def _add_entry(row: Row, miss: Miss, known: list[str], found: list[str]) -> Study | None:
    """Add the entry for `miss` to `found`, unless it has one or it would excuse the whole stage."""
    if covering([*known, *found], miss.words):
        return None
    study = Study(row, miss)
    if not set((entry := study.entry()).split()) <= set(SYMPTOMS):
        found.append(entry)
    return study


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
