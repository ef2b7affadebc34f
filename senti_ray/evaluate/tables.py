"""An evaluation's results as tables, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence

from senti_ray.console import Cell, Table
from senti_ray.evaluate.bootstrap import Estimate
from senti_ray.evaluate.measures import stop_name
from senti_ray.evaluate.systems import STOPS
from senti_ray.store import Json

Column = tuple[str, str, str]  # heading, group, measure


def cell(estimate: Estimate | None) -> Cell:
    if estimate is None:
        return "", ""
    value = estimate["value"]
    digits = 0 if isinstance(value, int) or abs(value) >= 100 else 1 if abs(value) >= 10 else 3
    interval = (
        f"{estimate['low']:.{digits}f} to {estimate['high']:.{digits}f}"
        if "low" in estimate
        else ""
    )
    return f"{value:,.{digits}f}", interval


def table(title: str, note: str, systems: Mapping[str, Json], columns: Sequence[Column]) -> Table:
    """Columns that no system has are left out."""
    present = [
        c for c in columns if any(c[2] in groups.get(c[1], {}) for groups in systems.values())
    ]
    rows = [
        (name, [cell(groups.get(group, {}).get(measure)) for _, group, measure in present])
        for name, groups in systems.items()
    ]
    return Table(title, note, [heading for heading, _, _ in present], rows)


def _in_group(group: str, **headings: str) -> list[Column]:
    return [(heading, group, measure) for measure, heading in headings.items()]


def _at_poles(**headings: str) -> list[Column]:
    return [(f"{h} at {pole}", pole, measure) for measure, h in headings.items() for pole in "01"]


def heading(result: Json) -> str:
    corpus = " of the built-in synthetic corpus" if result["synthetic"] else ""
    line = (
        f"{result['posts']:,} {result['split']} posts{corpus}; 95% bootstrap intervals over posts"
    )
    if result["labels"] != "given":
        line += f". With no labelled data, SCL learnt from the {result['labels']}, so it flatters"
    return line


def result_tables(result: Json) -> list[Table]:
    judged = {"coh2": "COH2", "coh1": "COH1", "scl": "SCL", "lm": "LM"}
    lexicon = f"Lexicon: {result['lexicon'] or 'none'}."
    if poles := result["poles"]:
        lexicon += (
            f" tagged and dual learnt from {poles['examples']} labelled by the {poles['labels']}."
        )
    specifications = [
        (
            "Overview",
            "Over five targets. COH2 is coherence with the post, and error is the distance from "
            "SCL to the target. A measure that the constant reply wins cannot rank methods alone.",
            _in_group(
                "all",
                coh2="COH2",
                error="error",
                rank_correlation="rank corr.",
                coh1_minus_lm="COH1 - LM",
                commonest="commonest",
                latency_ms="ms, alone",
                replies_per_s="per s, batched",
                replies="replies",
            ),
        ),
        (
            "The dial",
            "Mean SCL at each target.",
            [(stop_name(stop), stop_name(stop), "scl") for stop in STOPS],
        ),
        *(
            (
                f"Asked for {pole}",
                "COH1 and LM are nats per token. Unknown words can flatter both.",
                _in_group(pole, **judged, error="error", commonest="commonest", unknown="unknown"),
            )
            for pole in "01"
        ),
        (
            "Posts that oppose the target",
            "Gloomy posts asked for 1, and cheerful posts asked for 0.",
            _in_group(
                "opposed", coh2="COH2", error="error", scl_accuracy="right side", replies="replies"
            ),
        ),
        (
            "Accuracy and likeness to people's replies",
            f"Both poles. References are people's replies of the asked polarity. {lexicon}",
            _in_group(
                "poles",
                lexicon_accuracy="by lexicon",
                scl_accuracy="by SCL",
                bleu_1="BLEU-1",
                bleu_2="BLEU-2",
                embedding_average="embedding avg.",
                with_references="with references",
            ),
        ),
        (
            "Variety",
            "Both poles together.",
            _in_group(
                "poles",
                distinct_1="distinct-1",
                distinct_2="distinct-2",
                distinct_1_per_reply="-1 per reply",
                distinct_2_per_reply="-2 per reply",
                length="tokens",
            ),
        ),
        (
            "Sentiment words",
            "Different lexicon words used, and the share that has the wrong polarity.",
            _at_poles(
                right_types="right",
                wrong_types="wrong",
                type_error="by type",
                token_error="by token",
            ),
        ),
        (
            "Rewriters",
            "Against the base's draft.",
            _at_poles(words_kept="words kept", unchanged="unchanged"),
        ),
        (
            "Public judges",
            "Models that this project did not train. Perplexity is the median.",
            _at_poles(
                public_positive="positive",
                public_relevance="relevance",
                public_perplexity="perplexity",
            ),
        ),
    ]
    tables = [
        table(title, note, result["systems"], columns) for title, note, columns in specifications
    ]
    quality = [
        (name.upper(), [(", ".join(f"{key} {value:.3f}" for key, value in figures.items()), "")])
        for name, figures in result["judges"].items()
    ]
    judges = Table(
        "The judges", "Measured on rows that they never trained on.", ["quality"], quality
    )
    return [*(found for found in tables if found.headings), judges]
