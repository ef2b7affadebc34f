"""Check a request against what a run has trained, and name the method that answers it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from senti_ray.control.methods import METHODS, Part, find_method
from senti_ray.control.parts import Edit
from senti_ray.control.requests import ReplyRequest, RewriteRequest
from senti_ray.errors import SentiRayError
from senti_ray.store import Artifact
from senti_ray.text.foreign import foreign_language
from senti_ray.text.language import LANGUAGE_NAMES, Language

_REWRITERS = {name: method.rewriter for name, method in METHODS.items() if method.rewriter}


@dataclass(frozen=True)
class Router:
    run: str
    language: Language
    synthetic: bool  # trained on the built-in corpus
    mixed: bool  # its corpus had other languages too
    replying: list[str]
    rewriting: list[str]
    upstream: bool = False  # someone else's bot is the responder

    @classmethod
    def of(cls, artifacts: Mapping[str, Artifact], run: str) -> "Router":
        present = artifacts.keys()
        if "classifier" not in present:
            raise SentiRayError(f"{run} has no trained models yet; run `senti-ray train {run}`")
        trained_on = artifacts["classifier"].summary
        return cls(
            run,
            trained_on["language"],
            trained_on["synthetic"],
            bool(trained_on.get("mixed")),
            [name for name, method in METHODS.items() if present >= set(method.needs(present))],
            [name for name, part in _REWRITERS.items() if present >= set(part.stages)],
        )

    def with_upstream(self) -> "Router":
        """`base` is then the upstream's own reply."""
        return replace(self, upstream=True, replying=["dial", *self.rewriting, "base"])

    def parts(self) -> list[Part]:
        responders = [METHODS[name].responder for name in self.replying if not self.upstream]
        return list(dict.fromkeys([*responders, *(_REWRITERS[name] for name in self.rewriting)]))

    def can_read(self, text: str) -> bool:
        return foreign_language(text, self.language, mixed=self.mixed) is None

    def readable(self, text: str) -> str:
        if other := foreign_language(text, self.language, mixed=self.mixed):
            fix = "; train a run on Chinese data, and name it" * (other == "Chinese")
            raise SentiRayError(
                f"the text is in {other}, but this model knows only "
                f"{LANGUAGE_NAMES[self.language]}{fix}"
            )
        return text

    def method(self, name: str | None) -> str:
        """The named method, or the default one."""
        name = name or next(iter(self.replying or METHODS))
        self._require(name, self.replying)
        return name

    def for_reply(self, request: ReplyRequest) -> ReplyRequest:
        self.readable(request.text)
        name = self.method(request.method)
        return request if name == request.method else request.model_copy(update={"method": name})

    def for_rewrite(self, request: RewriteRequest) -> tuple[Part, Edit]:
        text = self.readable(request.text)
        name = request.method or next(iter(self.rewriting or _REWRITERS))
        if not find_method(name).rewriter:
            raise SentiRayError(f"{name} cannot rewrite; choose from {', '.join(_REWRITERS)}")
        self._require(name, self.rewriting)
        return _REWRITERS[name], Edit(text, text, name, request.sentiment, request.guard)

    def _require(self, name: str, trained: list[str]) -> None:
        find_method(name)
        if name not in trained and self.upstream and not METHODS[name].rewriter:
            raise SentiRayError(
                f"{name} cannot steer an upstream; choose from {', '.join(trained)}"
            )
        if name not in trained:
            data = " --dialogues FILE" * (not self.replying)
            data += " --backbone HF_MODEL" * (name == "backbone")
            raise SentiRayError(
                f"{name} is not trained in this run (it has {', '.join(trained) or 'none'}); "
                f"add it with `senti-ray train RUN --methods {name}{data}`"
            )
