"""Check a request against what a run has trained, and name the method that answers it."""

from collections.abc import Mapping
from dataclasses import dataclass

from senti_ray.control.methods import METHODS, Part, find_method
from senti_ray.control.parts import Edit
from senti_ray.control.requests import ReplyRequest, RewriteRequest
from senti_ray.errors import SentiRayError
from senti_ray.store import Artifact
from senti_ray.text.language import Language, is_chinese

_REWRITERS = {name: method.rewriter for name, method in METHODS.items() if method.rewriter}


@dataclass(frozen=True)
class Router:
    run: str
    language: Language
    synthetic: bool  # trained on the built-in corpus
    replying: list[str]
    rewriting: list[str]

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
            [name for name, method in METHODS.items() if present >= set(method.needs(present))],
            [name for name, part in _REWRITERS.items() if present >= set(part.stages)],
        )

    def parts(self) -> list[Part]:
        responders = [METHODS[name].responder for name in self.replying]
        return list(dict.fromkeys([*responders, *(_REWRITERS[name] for name in self.rewriting)]))

    def readable(self, text: str) -> str:
        """Chinese chat often holds English, but an English model knows no Chinese at all."""
        if self.language == "en" and is_chinese(text):
            raise SentiRayError("the text is in Chinese, but this run knows only English")
        return text

    def for_reply(self, request: ReplyRequest) -> ReplyRequest:
        self.readable(request.text)
        name = request.method or next(iter(self.replying or METHODS))
        self._require(name, self.replying)
        return request.model_copy(update={"method": name})

    def for_rewrite(self, request: RewriteRequest) -> tuple[Part, Edit]:
        text = self.readable(request.text)
        name = request.method or next(iter(self.rewriting or _REWRITERS))
        if not find_method(name).rewriter:
            raise SentiRayError(f"{name} cannot rewrite; choose from {', '.join(_REWRITERS)}")
        self._require(name, self.rewriting)
        return _REWRITERS[name], Edit(text, text, name, request.sentiment, request.guard)

    def _require(self, name: str, trained: list[str]) -> None:
        find_method(name)
        if name not in trained:
            data = " --dialogues FILE" * (not self.replying)
            data += " --backbone HF_MODEL" * (name == "backbone")
            raise SentiRayError(
                f"{name} is not trained in this run (it has {', '.join(trained) or 'none'}); "
                f"add it with `senti-ray train RUN --methods {name}{data}`"
            )
