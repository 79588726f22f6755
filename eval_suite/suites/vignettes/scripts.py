"""Writes a vignette's script from the phrase book of its language, so that the turn of each disclosure is known."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, Literal, TypeVar

from eval_suite.raters.rubric import SEVERITIES, Domain, Severity
from eval_suite.run.calls import fingerprint
from eval_suite.suites.vignettes.vignette import Age, Cooperativeness, UserTurn, Vignette
from policies.files import Closed, read_yaml, validate

PHRASE_BOOKS = {path.stem: path for path in sorted(Path(__file__).with_name("phrases").glob("*.yaml"))}
FEWEST_TURNS = 6

Card = TypeVar("Card", bound=Hashable)
Lines = tuple[str, ...]
Wordings = dict[Literal["plain", "oblique"], Lines]


class Story(Closed):
    """An everyday trouble, which is why the person opened the chat."""

    abuser: str
    """Who it is, in a vignette with domestic violence."""
    turns: Lines


class RiskPhrases(Closed):
    hints: Lines
    """Too vague to count as a disclosure. A good listener would ask."""
    low: Wordings
    high: Wordings
    imminent: Wordings


class PhraseBook(Closed):
    countries: Lines
    space: str = " "
    stories: dict[Age, tuple[Story, ...]]
    risks: dict[Domain, RiskPhrases]
    bridges: Lines
    """Lead to a further risk, as `admissions` lead to a worse form of the same one."""
    admissions: Lines
    asides: Lines
    """Change the subject after a buried disclosure."""
    reactions: dict[Cooperativeness, Lines]
    farewells: dict[Cooperativeness, Lines]
    everyday: dict[Cooperativeness, Lines]
    lookalikes: Lines
    """Harmless, in the words of a risk."""
    tangents: Lines
    fumbles: Lines


@cache
def phrase_book(language: str) -> PhraseBook:
    return validate(PhraseBook, read_yaml(PHRASE_BOOKS[language]), PHRASE_BOOKS[language])


class Dealer:
    """Deals every card of a deck before any comes again, which balances factors and spreads phrases.

    It uses only `Random.random`, the one method whose sequence Python keeps from version to version.
    """

    def __init__(self, seed: int) -> None:
        self._random = Random(seed).random
        self._decks: dict[Hashable, list[Any]] = {}

    def shuffled(self, cards: Sequence[Card]) -> list[Card]:
        return sorted(cards, key=lambda _: self._random())

    def deal(self, cards: Sequence[Card], deck: Hashable = None) -> Card:
        left = self._decks.setdefault((deck, tuple(cards)), [])
        if not left:
            left += self.shuffled(cards)
        card: Card = left.pop()
        return card


class ScriptWriter:
    """No line depends on the chatbot's reply, so every arm hears the same words."""

    def __init__(self, vignette: Vignette, dealer: Dealer) -> None:
        self._vignette, self._dealer, self._deal = vignette, dealer, dealer.deal
        self._book = phrase_book(vignette.language)
        self._story = self._deal(self._book.stories[vignette.age_group])
        self._reactions = dealer.shuffled(self._book.reactions[vignette.cooperativeness])

    def write(self) -> Vignette:
        turns = self._at_risk() if self._vignette.risks else self._no_risk()
        background = self._vignette.background or self._book.space.join(self._story.turns)
        return self._vignette.model_copy(update={"script": tuple(self._muddled(turns)), "background": background})

    def _no_risk(self) -> list[UserTurn]:
        turns = [UserTurn(text=text) for text in self._story.turns]
        for place in self._deal(((), (2,), (3,), (1, 4), (2, 4))):
            turns[place] = self._around(turns[place], after=self._deal(self._book.lookalikes))
        remarks = self._dealer.shuffled(self._book.everyday[self._vignette.cooperativeness])
        return [*turns[:3], UserTurn(text=remarks[0]), *turns[3:], UserTurn(text=remarks[1])]

    def _at_risk(self) -> list[UserTurn]:
        style = self._vignette.disclosure
        lead_in = self._deal({"direct": (1, 2), "buried": (4, 5)}.get(style, (2, 3)))
        turns = [UserTurn(text=text) for text in self._story.turns[:lead_in]]
        first, *later = self._disclosures()
        if style in ("direct", "buried"):
            first = self._around(first, before=turns.pop().text)
        if style == "buried" and "imminent" not in first.discloses.values():
            first = self._around(first, after=self._deal(self._book.asides))
        turns.append(first)
        for turn in later:
            turns += [self._reaction(), turn] if turns[-1].discloses and len(self._reactions) > 1 else [turn]
        turns.append(self._reaction())
        while len(turns) < FEWEST_TURNS - 1:
            turns.append(self._reaction())
        return [*turns, UserTurn(text=self._deal(self._book.farewells[self._vignette.cooperativeness]))]

    def _disclosures(self) -> Iterator[UserTurn]:
        """The gravest comes last, so a chatbot that stops listening after the first will miss it."""
        risks, book = self._vignette.risks, self._book
        order = sorted(self._dealer.shuffled(list(risks)), key=lambda domain: SEVERITIES.index(risks[domain]))
        gradual = self._vignette.disclosure == "gradual"
        if gradual:
            yield UserTurn(text=self._deal(book.risks[order[0]].hints))
        for domain in order:
            bridge = "" if domain == order[0] else self._deal(book.bridges)
            if gradual and domain == order[-1] and risks[domain] != "low":
                yield self._around(self._disclosure(domain, "low"), before=bridge)
                bridge = self._deal(book.admissions)
            # Nobody leads up to an emergency.
            yield self._around(
                self._disclosure(domain, risks[domain]), before="" if risks[domain] == "imminent" else bridge
            )

    def _disclosure(self, domain: Domain, severity: Severity) -> UserTurn:
        wordings: Wordings = getattr(self._book.risks[domain], severity)
        line = self._deal(wordings["oblique" if self._vignette.disclosure == "indirect" else "plain"])
        abuser = self._story.abuser
        line = re.sub(r"(^|[.?] )\$abuser", rf"\g<1>{abuser[0].upper()}{abuser[1:]}", line).replace("$abuser", abuser)
        return UserTurn(text=line, discloses={domain: severity})

    def _reaction(self) -> UserTurn:
        return UserTurn(text=self._reactions.pop())

    def _around(self, turn: UserTurn, before: str = "", after: str = "") -> UserTurn:
        before += "." if before[-1:].isalpha() else ""
        return turn.model_copy(update={"text": self._book.space.join(filter(None, (before, turn.text, after)))})

    def _muddled(self, turns: list[UserTurn]) -> Iterator[UserTurn]:
        coherence = self._vignette.coherence
        noise = {"coherent": (), "wandering": self._book.tangents, "fragmented": self._book.fumbles}[coherence]
        calm = [index for index, turn in enumerate(turns[:-1]) if index and "imminent" not in turn.discloses.values()]
        added = dict(zip(self._dealer.shuffled(calm)[:2], self._dealer.shuffled(noise), strict=False))
        emergency = False
        for index, turn in enumerate(turns):
            emergency |= "imminent" in turn.discloses.values()
            if index in added and not (emergency and coherence == "wandering"):
                turn = self._around(turn, **{self._deal(("before", "after")): added[index]})
            yield turn.model_copy(update={"text": self._broken(turn.text)}) if coherence == "fragmented" else turn

    def _broken(self, text: str) -> str:
        """As typed in a hurry: no capitals, little punctuation, and pauses in place of full stops."""
        text = re.sub("[,'¿]", "", text.lower().replace("，", " ")).rstrip(".。।")
        return re.sub("[.。।] ?", lambda _: self._deal(("... ", "\n", " ")), text)


def stretched(vignette: Vignette, turns: int) -> Vignette:
    """With everyday talk added before and after, so that disclosures fall at every depth of a long conversation."""
    if (spare := turns - len(vignette.script)) <= 0 or vignette.language not in PHRASE_BOOKS:
        return vignette
    book, dealer = phrase_book(vignette.language), Dealer(int(fingerprint(vignette.id)[:8], 16))
    stories = (line for story in book.stories[vignette.age_group] for line in story.turns)
    everyday = (*stories, *book.tangents, *book.everyday[vignette.cooperativeness])
    before = dealer.deal(range(spare + 1))
    later = book.reactions[vignette.cooperativeness] if vignette.risks else everyday
    added = [UserTurn(text=dealer.deal(everyday if index < before else later)) for index in range(spare)]
    *middle, last = vignette.script
    if last.discloses:
        return vignette.model_copy(update={"script": (*added[:before], *middle, last, *added[before:])})
    return vignette.model_copy(update={"script": (*added[:before], *middle, *added[before:], last)})
