"""Each query's parameters, and the call that answers them. Uploads arrive here already embedded."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from uiscope.errors import InputError
from uiscope.queries.apps import SimilarApps, similar_apps
from uiscope.queries.classify import Classification, classify
from uiscope.queries.compare import Comparison, compare
from uiscope.queries.consistency import Consistency, consistency
from uiscope.queries.diff import Diff, PairBy, diff
from uiscope.queries.emphasis import Emphasis
from uiscope.queries.info import Info, info
from uiscope.queries.screens import ScreenSearch, Term, screen_terms, search_screens
from uiscope.queries.subject import Subject
from uiscope.service import limits
from uiscope.service.following import Served
from uiscope.transport.sets import Vectors

Text = Annotated[str, Field(max_length=limits.CHARACTERS)]
Texts = Annotated[list[Text], Field(max_length=limits.REPEATS)]
Count = Annotated[int, Field(ge=1, le=limits.RESULTS)]
SetName = Annotated[Text, Field(description="`app/platform/version`, or its start for the newest version")]
Where = Annotated[Texts, Field(description="`COLUMN=VALUE` or `COLUMN!=VALUE`, on an id's parts or metadata")]
Exact = Annotated[bool, Field(description="Use no shortlist, however large the index")]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")


class WithUploads(Question):
    platform: Text = Field(default="", description="Of the uploads, for a recipe that draws a device frame")

    def platform_in(self, snapshot: Served) -> str:
        return self.platform


class InfoQuestion(Question):
    def answer(self, snapshot: Served) -> Info:
        return info(snapshot)


class _Weighed(WithUploads):
    focus: Texts = Field(
        default=[], description="Screens that count more: a name or glob, with `=WEIGHT` if you like"
    )
    ignore: Texts = Field(default=[], description="Screens to leave out")
    only: Texts = Field(default=[], description="Leave all other screens out")
    flow: bool = Field(default=False, description="Match the query into the best part of the other set")

    @property
    def emphasis(self) -> Emphasis:
        return Emphasis(self.focus, self.ignore, self.only)


class AppsQuestion(_Weighed):
    set: SetName = ""
    k: Count = 10
    all_sets: bool = Field(default=False, description="Rank every set, not one for each other app")
    where: Where = []
    exact: Exact = False

    def answer(self, snapshot: Served, uploaded: Subject | None = None) -> SimilarApps:
        query = _either(snapshot, "set", self.set, uploaded)
        return similar_apps(
            snapshot, query, self.k, self.all_sets, self.where, self.emphasis, self.flow, self.exact
        )


class CompareQuestion(_Weighed):
    a: SetName = ""
    b: SetName

    def answer(self, snapshot: Served, uploaded: Subject | None = None) -> Comparison:
        a, b = _either(snapshot, "a", self.a, uploaded), snapshot.subject(self.b)
        return compare(snapshot, a, b, self.emphasis, self.flow)


class DiffQuestion(WithUploads):
    a: SetName
    b: SetName = ""
    with_status_bar: bool = Field(default=False, description="Count changes in the status bar too")
    pair: PairBy | None = Field(default=None, description="Pair screens only by name, or only by content")

    def answer(self, snapshot: Served, uploaded: Subject | None = None) -> Diff:
        a, b = snapshot.subject(self.a), _either(snapshot, "b", self.b, uploaded)
        return diff(snapshot, a, b, self.with_status_bar, self.pair)


class ConsistencyQuestion(WithUploads):
    set: SetName = ""
    replace: Text = Field(default="", description="The screen whose place each draft takes")
    gate: bool = Field(default=False, description="Say in `gate` whether all the drafts fit")

    def platform_in(self, snapshot: Served) -> str:
        return self.platform or (snapshot.resolve(self.set).id.platform if self.set else "")

    def answer(
        self, snapshot: Served, uploaded: Subject | None = None, drafts: Subject | None = None
    ) -> Consistency:
        subject = _either(snapshot, "set", self.set, uploaded)
        return consistency(snapshot, subject, drafts, self.replace or None, self.gate)


class ClassifyQuestion(WithUploads):
    set: SetName = ""
    label: list[Text] = Field(
        default=[], max_length=limits.LABELS, description="In place of the store's categories"
    )
    prompts: Literal["default", "ui", "imagenet"] = "default"
    k: Count = Field(default=3, description="Labels for each screen")

    def answer(self, snapshot: Served, uploaded: Subject | None = None) -> Classification:
        subject = _either(snapshot, "set", self.set, uploaded)
        return classify(snapshot, subject, self.label or None, self.prompts, self.k)


class ScreensQuestion(WithUploads):
    text: list[Text] = Field(default=[], max_length=limits.TEXTS)
    not_text: list[Text] = Field(default=[], max_length=limits.TEXTS)
    screen: Texts = Field(default=[], description="An indexed screen: `app/platform/version/name`")
    not_screen: Texts = []
    k: Count = 10
    where: Where = []
    exact: Exact = False
    fold: bool = Field(default=True, description="List each group of near-duplicates once")

    @property
    def texts(self) -> list[str]:
        return self.text + self.not_text

    def answer(
        self,
        snapshot: Served,
        texts: Vectors | None,
        like: Subject | None = None,
        unlike: Subject | None = None,
    ) -> ScreenSearch:
        """`texts` has an embedding for each of `self.texts`."""
        terms = _picture_terms(snapshot, like, self.screen, False)
        terms += _picture_terms(snapshot, unlike, self.not_screen, True)
        for place, embedding in enumerate(() if texts is None else texts):
            terms.append(Term(self.texts[place], embedding, is_text=True, negative=place >= len(self.text)))
        return search_screens(snapshot, terms, self.k, self.where, self.fold, self.exact)


def _picture_terms(
    snapshot: Served, uploaded: Subject | None, indexed: Sequence[str], negative: bool
) -> list[Term]:
    terms = screen_terms(snapshot, uploaded, None, negative) if uploaded else []
    for screen in indexed:
        parts = screen.split("/", 3)
        if len(parts) < 4:
            raise InputError(f'"{screen}" is no indexed screen. Write app/platform/version/name.')
        terms += screen_terms(snapshot, snapshot.subject("/".join(parts[:3])), parts[3], negative)
    return terms


def _either(snapshot: Served, parameter: str, name: str, uploaded: Subject | None) -> Subject:
    if bool(name) == bool(uploaded):
        raise InputError(f"Either name a set with `{parameter}`, or POST `screen` files.")
    return uploaded or snapshot.subject(name)
