"""A quest: what to ask about each item, and the rules that an answer must survive."""

import inspect
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, cast, overload

from reins.core.generation import Tool, Workspace
from reins.core.result import Story
from reins.errors import ReinsError
from reins.gate.answer import Form, Json, MisshapenError, Model
from reins.gate.case import Canned, Case, Example
from reins.gate.choices import Choices
from reins.gate.data import plain
from reins.gate.fields import field_names
from reins.gate.graph import Graph
from reins.gate.rule import ANSWER_SHAPE, REPLY_FORMAT, Facts, Level, Lookups, Rule, summary_of
from reins.gate.secrets import aliases_of
from reins.gate.spelling import Speller
from reins.quest.settings import LANGUAGE, PICTURES, Setting, converted
from reins.quest.skeptic_question import Question
from reins.quest.template import Template

if TYPE_CHECKING:
    from reins.gate.patch import Patch
    from reins.quest.comparing import Comparison

Seeder = Callable[[list[str]], Iterable[dict[str, Any]] | None]
Exporter = Callable[[Iterator[Story], Path], None]
Check = TypeVar("Check", bound=Callable[[Any], Facts])
Names = str | Iterable[str]

_NAME = re.compile(r"\w[\w.-]{0,79}")


class RuleOptions(TypedDict, total=False):
    """What `@quest.fail` and `@quest.review` take."""

    id: str
    description: str
    coach: str
    needs: Callable[[Case[Any]], Lookups]
    supersedes: Names
    attacks: Names
    weight: float
    escalate: bool


@dataclass(frozen=True)
class Cheat:
    """A reply that must not pass, and the rule that should be the one to stop it."""

    name: str
    item: Mapping[str, Any]
    reply: str
    stopped_by: str
    grounds: Canned


_ASKS_FOR_WORKING = re.compile(
    r"(?i)step.by.step|think (?:it through|aloud|first)"
    r"|(?:show|explain) (?:your|the) (?:work|reasoning|steps)|(?:explain|reason) first"
)


class Quest:
    """`answer` is a pydantic model, a JSON Schema, `str`, `Code()` or `Patch()`.

    `prompt` is a Jinja template, whose variables are the columns that an input must have, or a function
    of the item. `columns` names any more that are required; `optional_columns`, those that may be absent.
    Rules may read the `hidden` columns, and no model sees them. Feedback leaves out any column that the
    prompt does not show, unless it is `quoted`.

    A ladder compares its tiers' answers on the fields in `compare`; by default, on all but free text.
    `proven` says that every answer that passes the gate is right, so that there is nothing to compare.
    An item that is too long for the ladder is read in chunks, unless the quest needs it `whole`.

    With `pictures`, models are shown each document's pages or photo. Give True, or for the rows of a
    table, the column that names their files.

    `tools` names what models are given beside the prompt: "web", or the "shell" that `workspace` adds.
    """

    def __init__(
        self,
        name: str,
        *,
        prompt: str | Callable[[Any], str],
        answer: Any = str,
        system: str = "",
        columns: Names = (),
        optional_columns: Names = (),
        hidden: Names = (),
        quoted: Names = (),
        language: str | None = None,
        compare: Names | None = None,
        proven: bool = False,
        whole: bool = False,
        max_tokens: int | None = None,
        allowed_hosts: Names = (),
        tools: Names = (),
        pictures: bool | str | None = None,
    ) -> None:
        self.name = checked_name(name, "quest")
        self.form = form_of(answer)
        self.schema = self.form.schema
        self.system = system.strip()
        self.prompt = Template(prompt) if isinstance(prompt, str) else prompt
        self.optional_columns = _names(optional_columns)
        self.columns: tuple[str, ...] = ()
        self.hidden = _names(hidden)
        self.quoted = _names(quoted)
        self._refuse_hidden(self.quoted, "quoted")
        if self.template:
            self.quoted += tuple(sorted(self.template.printed))
            self._show(self.template.columns, "the prompt")
        self.require(columns)
        self.require(self.hidden)  # so that a misspelt name is refused, and does not leave a column in view
        self.compare = None if compare is None else self._comparable_fields(_names(compare), proven)
        self.proven = proven
        self.whole = whole
        self.exact_fields: tuple[str, ...] = ()  # those that a rule holds to a choice, a date or the source
        self.choices: tuple[Choices, ...] = ()
        self.spellers: tuple[Speller, ...] = ()
        self.refuses_copies = False  # whether a rule is known to refuse an example's answer
        if max_tokens is not None and max_tokens < 1:
            raise ReinsError(f"max_tokens is {max_tokens}; give a number above 0, or leave it out.")
        self.max_tokens = max_tokens
        self.allowed_hosts = _names(allowed_hosts)
        self.tools = _tools(_names(tools))
        self.workspace_of: Callable[[Mapping[str, Any]], Workspace] | None = None
        self.rules: tuple[Rule, ...] = (
            (REPLY_FORMAT, ANSWER_SHAPE) if self.schema is not None else (REPLY_FORMAT,)
        )
        self.screens: tuple[Rule, ...] = ()
        self.examples: tuple[Example, ...] = ()
        self.cheats: tuple[Cheat, ...] = ()
        self.seeder: Seeder | None = None
        self.decoder: Callable[[str], Any] | None = None
        self.merger: Callable[[list[Any]], Any] | None = None
        self.exporter: Exporter | None = None
        self.around: Callable[[], AbstractContextManager[Any]] | None = None
        self.system_texts: dict[tuple[str | None, bool], str] = {}  # kept by `system_text`
        self.declared_settings: dict[str, Setting] = {}
        self.settings: dict[str, Any] = {}
        self.setting(LANGUAGE.name, language, LANGUAGE.description, type=LANGUAGE.kind)
        self.patch = cast("Patch", self.form) if self.form.is_patch else None
        if self.patch:
            from reins.quest.repository import equip

            equip(self, self.patch)
        self.setting(PICTURES.name, pictures or None, PICTURES.description, type=PICTURES.kind)

    def __getstate__(self) -> tuple[dict[str, Any], list[tuple[str, str]]]:
        """With the state go the module variables that hold this quest, since its functions may use them."""
        functions = [self.prompt, self.decoder, *(part for r in self.rules for part in (r.check, r.needs))]
        modules = {function.__module__ for function in functions if inspect.isfunction(function)}
        holders = [
            (module, name)
            for module in sorted(modules & sys.modules.keys())
            for name, value in vars(sys.modules[module]).items()
            if value is self
        ]
        return self.__dict__, holders

    def __setstate__(self, state: tuple[dict[str, Any], list[tuple[str, str]]]) -> None:
        """A worker that imports the quest's module gets a second quest, which needs the settings too."""
        fields, holders = state
        self.__dict__.update(fields)
        for module, name in holders:
            twin = getattr(sys.modules.get(module), name, None)
            if isinstance(twin, Quest) and twin is not self and twin.name == self.name:
                twin.settings.update(self.settings)

    def setting(self, name: str, default: Any = None, description: str = "", *, type: Any = None) -> None:
        """Declares a setting, which `--set name=value` gives. It has its default's type, or else `type`."""
        if name in self.declared_settings:
            raise ReinsError(f"there is already a setting called {name}. Rename this one.")
        declared = self.declared_settings[name] = Setting.declare(name, default, description, type)
        self.settings[name] = declared.default

    def configure(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Gives the settings these values, and the rest their defaults. Returns the values as JSON data."""
        given = converted(values, self.declared_settings, self.name)
        self.settings.update({name: each.default for name, each in self.declared_settings.items()} | given)
        self._forget()
        return {name: plain(value) for name, value in given.items()}

    @property
    def template(self) -> Template | None:
        return self.prompt if isinstance(self.prompt, Template) else None

    @property
    def pictures(self) -> bool | str:
        return self.settings[PICTURES.name] or False

    @property
    def wording(self) -> str:
        """What the quest says to the model about every item, as far as that is known without one."""
        return f"{self.system}\n{self.template.source if self.template else ''}"

    @property
    def asks_for_working(self) -> bool:
        return bool(_ASKS_FOR_WORKING.search(self.wording))

    @cached_property
    def wants_whole_reply(self) -> bool:
        """Whether it asks for more than the decoded answer shows: a format of its own, or the working."""
        return bool(self.decoder or self.patch or self.asks_for_working)

    def visible(self, item: Mapping[str, Any]) -> Mapping[str, Any]:
        """The item as prompts get it: without its hidden columns, and with None for absent optional ones."""
        if not self.optional_columns and not self.hidden:
            return item
        whole = {**dict.fromkeys(self.optional_columns), **item}
        sources = {source for name, source in aliases_of(item).items() if name in self.hidden}
        withheld = sources.difference(self.columns).union(self.hidden)
        return {column: value for column, value in whole.items() if column not in withheld}

    def task(self, item: Mapping[str, Any]) -> str:
        """What the model is asked about an item."""
        if isinstance(self.prompt, Template):
            return self.prompt(self.visible(item), self.settings)
        try:
            text = self.prompt(self.visible(item))
        except KeyError as error:
            self._refuse_hidden(error.args, "the prompt function")
            raise
        if not isinstance(text, str):
            raise TypeError(f"the prompt function of {self.name} returned {text!r}, which is not text")
        return text

    @overload
    def fail(self, check: Check, /, **options: Unpack[RuleOptions]) -> Check: ...
    @overload
    def fail(self, /, **options: Unpack[RuleOptions]) -> Callable[[Check], Check]: ...
    def fail(self, check: Any = None, /, **options: Unpack[RuleOptions]) -> Any:
        """Decorates a rule whose facts spend a try, and go back to the model."""
        return self._rule(Level.FAIL, check, options)

    @overload
    def review(self, check: Check, /, **options: Unpack[RuleOptions]) -> Check: ...
    @overload
    def review(self, /, **options: Unpack[RuleOptions]) -> Callable[[Check], Check]: ...
    def review(self, check: Any = None, /, **options: Unpack[RuleOptions]) -> Any:
        """Decorates a rule whose facts send the item to a person."""
        return self._rule(Level.REVIEW, check, options)

    def skip(self, check: Check) -> Check:
        """Decorates a function of the item, whose facts lock it SKIPPED before any call."""
        self._rule(Level.SKIP, check, {})
        return check

    def block(self, check: Check) -> Check:
        """Like `skip`, for an item that policy forbids sending to a model. It locks BLOCKED."""
        self._rule(Level.BLOCK, check, {})
        return check

    def doubt(self, id: str, question: str, threshold: int = 2) -> None:
        """Asks the skeptics a yes/no question, a template over the columns and `answer`. Yes is a doubt."""
        if threshold < 1:
            raise ReinsError(f"the threshold of {id} is {threshold}; it counts doubts, so give 1 or more.")
        asked = Question(Template(question), threshold, self.visible)
        self._show([name for name in asked.template.columns if name != "answer"], f"the question of {id}")
        description = f"Fewer than {threshold} skeptics may answer yes to its question."
        self.add(Rule(id, Level.REVIEW, description, asked.count, needs=asked.vote, skeptic=True))

    def example(
        self,
        item: Mapping[str, Any],
        answer: Any,
        *,
        grounds: Canned | None = None,
        shown: bool = True,
    ) -> None:
        """A right answer, which `reins check` expects to pass. If `shown`, the model sees it too."""
        self.examples += (Example(item, answer, grounds or {}, shown),)
        self._forget()

    def cheat(
        self,
        name: str,
        item: Mapping[str, Any],
        reply: Any,
        *,
        stopped_by: str,
        grounds: Canned | None = None,
    ) -> None:
        """A wrong reply, as text or as an answer, which `reins check` expects that rule to stop."""
        text = reply if isinstance(reply, str) else self.form.written(reply)
        self.cheats += (Cheat(name, item, text, stopped_by, grounds or {}),)

    def seed(self, seeder: Seeder) -> Seeder:
        """Decorates a function from the `--input` arguments to rows, or to None to read them as tables."""
        self.seeder = seeder
        return seeder

    def workspace(self, function: Callable[[Any], Workspace]) -> Callable[[Any], Workspace]:
        """Decorates a function from an item to the tree in which an agent works on it, with a shell."""
        self.tools = _tools((*self.tools, Tool.SHELL))
        self.workspace_of = function
        return function

    def decode(self, decoder: Callable[[str], Any]) -> Callable[[str], Any]:
        """Decorates a function from the reply to the answer's data, or to a Fact when it holds none."""
        self.decoder = decoder
        self._forget()
        return decoder

    def merge(self, merger: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
        """Decorates a function from the answers of a long item's chunks to its answer, or to a Fact."""
        self.merger = merger
        return merger

    def export(self, exporter: Exporter) -> Exporter:
        """Decorates a function that writes the items' stories to a path, in the quest's own format."""
        self.exporter = exporter
        return exporter

    def lifespan(self, generator: Callable[[], Iterator[None]]) -> Callable[[], Iterator[None]]:
        """Decorates a generator that sets up before a run, yields once, and tears down after it."""
        self.around = contextmanager(generator)
        return generator

    def typed(self, answer: Any) -> Any:
        """A recorded answer as the quest's answer type. Raises ValueError if it is not one."""
        try:
            return self.form.check(answer)[0]
        except MisshapenError as error:
            raise ValueError("; ".join(f"{f.where}: expected {f.expected}" for f in error.facts)) from None

    @property
    def compared(self) -> tuple[str, ...] | None:
        """The top-level fields on which tiers must agree: () for the whole answer, and None for nothing."""
        return self.comparison.fields

    @property
    def has_one_right_value(self) -> bool:
        """Whether an item's samples must agree in what is `compared`."""
        return self.comparison.has_one_right_value

    @property
    def free_text(self) -> Collection[str]:
        """The fields that are known to hold prose, by their dotted names."""
        return self.comparison.free

    def comparable(self, item: Mapping[str, Any], answer: Any) -> str:
        """A short text that is the same for two recorded answers exactly when they agree."""
        return self.comparison.comparable(item, answer)

    def offer(self, choices: Choices) -> None:
        """Tells the model a field's options. It is still a rule that refuses any other value."""
        self.choices += (choices,)
        self.spellers += (Speller(choices.field, lambda text, _: choices.spelling(text)),)
        if choices.binding and self.schema is not None:
            self.schema = choices.within(self.schema)
        self._forget()

    def require(self, columns: Names) -> None:
        wanted = dict.fromkeys((*self.columns, *_names(columns)))
        self.columns = tuple(name for name in wanted if name not in self.optional_columns)

    def add(self, rule: Rule) -> None:
        checked_name(rule.id, "rule")
        if any(other.id == rule.id for other in self.rules):
            raise ReinsError(f"there are two rules called {rule.id}. Rename one.")
        if not 0 <= rule.weight <= 1:
            raise ReinsError(f"the weight of {rule.id} is {rule.weight}; give one from 0 to 1.")
        self.rules += (rule,)
        if rule.level in (Level.SKIP, Level.BLOCK):
            self.screens += (rule,)
        self._forget()

    @cached_property
    def graph(self) -> Graph:
        """The rules that judge an answer. Built on first use, since a rule may name one declared after it."""
        graph = Graph([rule for rule in self.rules if rule.check and rule not in self.screens])
        if not graph.machine and not isinstance(self.form, Json):
            raise ReinsError(
                f"the quest {self.name} has no rule and no answer type, so any reply would pass. Add either."
            )
        return graph

    @cached_property
    def comparison(self) -> "Comparison":
        from reins.quest.comparing import Comparison  # only a ladder needs it

        return Comparison(self)

    def _forget(self) -> None:
        """Drops what was worked out from the quest as it stood."""
        self.system_texts.clear()
        for name in ("graph", "comparison", "wants_whole_reply"):
            self.__dict__.pop(name, None)

    def _comparable_fields(self, names: tuple[str, ...], proven: bool) -> tuple[str, ...]:
        if proven and names:
            raise ReinsError("a proven quest has nothing to compare. Give compare or proven, not both.")
        known = [name for name in field_names(self.schema or {}) if "." not in name]
        if unknown := [name for name in names if name not in known]:
            advice = f"Its fields are: {', '.join(known)}." if known else "It has none, so leave compare out."
            raise ReinsError(f"compare names {unknown[0]!r}, which is not a field of the answer. {advice}")
        return names

    def _show(self, columns: Sequence[str], place: str) -> None:
        self._refuse_hidden(columns, place)
        self.require(columns)

    def _refuse_hidden(self, columns: Sequence[Any], place: str) -> None:
        if column := next((column for column in self.hidden if column in columns), None):
            raise ReinsError(
                f"{place} uses the column {column}, which is hidden from models. "
                "Take it out of there, or out of the hidden columns."
            )

    def _rule(self, level: Level, check: Any, options: RuleOptions) -> Any:
        if check is None:
            return lambda check: self._rule(level, check, options)
        if unknown := sorted(options.keys() - RuleOptions.__annotations__.keys()):
            known = ", ".join(RuleOptions.__annotations__)
            raise ReinsError(f"a rule has no option {unknown[0]}. The options are: {known}.")
        if not callable(check) or inspect.iscoroutinefunction(check):
            raise ReinsError(f"a rule is a plain function, and its options go by name; {check!r} is not one.")
        self.add(
            Rule(
                options.get("id") or _hyphenated(check.__name__),
                level,
                options.get("description") or summary_of(check),
                check,
                options.get("coach", ""),
                options.get("needs"),
                tuple(dict.fromkeys(_names(options.get("supersedes", ())))),
                tuple(dict.fromkeys(_names(options.get("attacks", ())))),
                options.get("weight", 1.0),
                options.get("escalate", False),
            )
        )
        return check


def form_of(answer: Any) -> Form:
    if answer is str:
        return Form()
    if isinstance(answer, Form):
        return answer
    if isinstance(answer, dict | bool):
        from reins.gate.schema import Schema  # jsonschema is slow to import

        return Schema(answer)
    return Model(answer)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _tools(names: Sequence[str]) -> tuple[Tool, ...]:
    if unknown := sorted(set(names) - set(Tool)):
        raise ReinsError(f"there is no tool called {unknown[0]!r}. The tools are: {', '.join(Tool)}.")
    if Tool.SHELL in names and Tool.WEB in names:
        raise ReinsError("a quest cannot have both the shell and the web, which could carry off its files.")
    return tuple(map(Tool, dict.fromkeys(names)))


def _hyphenated(name: str) -> str:
    return name.strip("_").replace("_", "-")


def checked_name(name: str, kind: str) -> str:
    """A quest's name becomes a folder, and a rule's goes on command lines."""
    if not _NAME.fullmatch(name):
        raise ReinsError(f"{name!r} cannot be the name of a {kind}. Use letters, digits and hyphens.")
    return name
